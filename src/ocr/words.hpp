#pragma once

#include <mortar/ocr/page.hpp>

#include "ocr/ctc.hpp"
#include "ocr/ink.hpp"

namespace mortar::ocr {

/// Makes a line of the glyphs that were read in `box`, from left to right: puts in the spaces,
/// gives each word its box, and brings right-to-left scripts into the order of reading.
Line make_line(std::vector<Glyph> glyphs, const Ink& ink, const Box& box, float space_threshold);

/// Whether the line is a single character.
bool is_lone(const Line& line);

}  // namespace mortar::ocr
