#pragma once

#include "image/pdf_objects.hpp"

namespace mortar::detail {

/// What is wrong with a stream's compressed data, or nothing. poppler draws on past most of that
/// without a word. The bytes that this goes through are taken from `allowance`.
std::string stream_damage(PdfObject stream, const ImageOptions& options, std::size_t& allowance);

}  // namespace mortar::detail
