#pragma once

#include "image/pdf_objects.hpp"

namespace mortar::detail {

/// What is wrong with a stream's compressed data, or nothing. PDFium draws on past most of that
/// without a word. The bytes that this goes through are taken from `allowance`.
std::string stream_damage(PdfObject stream, const ImageOptions& options, std::size_t& allowance);

/// qpdf unpacks a file's index and its packed objects whole, so this throws if they are far larger
/// than the file. It reads the bytes by itself, since opening them is what would unpack the index.
void check_packed_structure(const PdfSource& source);

}  // namespace mortar::detail
