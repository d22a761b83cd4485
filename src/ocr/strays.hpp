#pragma once

// The detector passes over some lone digits, and over nearly every dash that stands apart. They
// are looked for in the ink of the rows that were read.

#include "ocr/recogniser.hpp"

namespace mortar::ocr {

/// Adds the digits that lie in a row and in a column of numbers, and the dashes. A dash just before
/// a number becomes part of its line. `direction` is that of the rows.
void add_strays(Job& job, const Recogniser& recogniser, std::span<const int> allowed,
                Point direction, std::vector<Line>& lines);

}  // namespace mortar::ocr
