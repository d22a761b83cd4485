#pragma once

#include <vector>

#include <mortar/ocr/page.hpp>

#include "image/pdf_text.hpp"

namespace mortar::ocr {

/// The lines of a PDF page's own text, on an image of the page that has this size.
std::vector<Line> own_lines(const detail::PdfText& text, int width, int height);

/// Takes the words that lie on any of the `own` lines out of `lines`.
void drop_words_on(const std::vector<Line>& own, std::vector<Line>& lines);

}  // namespace mortar::ocr
