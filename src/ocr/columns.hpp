#pragma once

#include "ocr/reading_order.hpp"

namespace mortar::ocr {

/// A detector joins lines across a narrow gutter. They are cut at each wide space where the lines
/// above and below them start too.
void part_at_gutters(std::vector<Line>& lines, const ReadingFrame& frame);

/// Whether the wordy lines on the two sides of a gutter, one for each row from top to bottom, are
/// the cells of a table or form rather than two columns of prose.
bool are_table_columns(const Items& left, const Items& right);

}  // namespace mortar::ocr
