#pragma once

#include <vector>

#include <mortar/ocr/page.hpp>

namespace mortar::ocr {

/// The direction of the rows: the median over the long lines, weighted by their lengths.
Point row_direction(const std::vector<Line>& lines, int quarters);

/// Sorts lines as a person reads them, on a page turned clockwise by `quarters` right angles and
/// perhaps skewed: row by row, but with `columns`, one column of prose after the other.
void sort_for_reading(std::vector<Line>& lines, int quarters, bool columns);

}  // namespace mortar::ocr
