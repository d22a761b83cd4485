#pragma once

#include "ocr/layout.hpp"

namespace mortar::ocr {

/// Whether the wordy lines on the two sides of a gutter, one for each row from top to bottom, are
/// the cells of a table or form rather than two columns of prose.
bool are_table_columns(const Items& left, const Items& right);

}  // namespace mortar::ocr
