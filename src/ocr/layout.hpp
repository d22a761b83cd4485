#pragma once

#include <vector>

#include "ocr/geometry.hpp"

namespace mortar::ocr {

/// A line on the straightened page, without its box's margins.
struct Item : Bounds {
  std::size_t line = 0;
  /// Whether it looks like running text, as opposed to a label, a number or a table's cell.
  bool is_prose = false;
};
using Items = std::vector<Item>;

/// From top to bottom, and each from left to right.
std::vector<Items> group_rows(Items items);

/// Splits at the best gutter between two columns of prose, into parts in reading order: above,
/// left, right, what is set into the gutter, and below. Nothing if there is no such gutter.
std::vector<Items> split_at_gutter(const Items& items);

}  // namespace mortar::ocr
