#pragma once

#include <vector>

#include "ocr/geometry.hpp"

namespace mortar::ocr {

/// A line on the straightened page, without its box's margins.
struct Item : Bounds {
  std::size_t line = 0;
  /// Whether it looks like running text, as opposed to a label, a number or a table's cell.
  bool is_prose = false;
  /// What tells a column of prose from one of a table.
  bool starts_in_lower_case = false;
  int words = 0;
  float first_word_width = 0;
  /// Of the font.
  float size = 0;
};
using Items = std::vector<Item>;

/// From top to bottom, and each from left to right.
std::vector<Items> group_rows(Items items);

/// Whether the first word of the next line would not have fitted after `line`, which ends by
/// `right`.
bool wraps(const Bounds& line, float next_word_width, float right);

/// Splits at the best gutter between two columns of prose, into parts in reading order: above,
/// left, right, what is set into the gutter, and below. Nothing if there is no such gutter.
std::vector<Items> split_at_gutter(const Items& items);

}  // namespace mortar::ocr
