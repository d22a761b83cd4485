#pragma once

#include <vector>

#include <mortar/ocr/page.hpp>

#include "ocr/layout.hpp"

namespace mortar::ocr {

/// The direction of the rows: the median over the long lines, weighted by their lengths.
Point row_direction(const std::vector<Line>& lines, int quarters);

/// The page straightened, and mirrored if it is read from right to left.
struct ReadingFrame {
  ReadingFrame(const std::vector<Line>& lines, int quarters);

  /// Without the box's margins above and below.
  Bounds place_of(const Box& box) const;
  Item item_of(const Line& line, std::size_t index) const;
  /// Mirrors bounds along `direction` into the frame, or out of it.
  Bounds flipped(const Bounds& bounds) const;

  Point direction;
  bool mirrored;
};

/// The parts of a page in reading order, each of which is read row by row.
std::vector<Items> find_regions(Items items, bool columns);

/// Sorts lines as a person reads them, on a page turned clockwise by `quarters` right angles and
/// perhaps skewed: row by row, but with `columns`, one column of prose after the other.
void sort_for_reading(std::vector<Line>& lines, int quarters, bool columns);

}  // namespace mortar::ocr
