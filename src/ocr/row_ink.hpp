#pragma once

#include "ocr/job.hpp"
#include "ocr/text_map.hpp"

namespace mortar::ocr {

/// The ink of a line and of its row on both sides, as far as the next lines that are not lone
/// characters. All is measured in heights of the line's box, from its top left corner.
struct RowInk {
  Point origin;
  Point direction;
  float unit = 1;    ///< The height of the line's box in pixels.
  float length = 0;  ///< Of the line's box.
  Bounds seen;
  /// From left to right. A peak of 255 is as strong as the line's own ink.
  std::vector<Blob> blobs;

  /// In the image's pixels.
  Box box_of(const Bounds& part) const;
};

/// One for each line; without blobs if it is doubtful, is running text, or is askew to `direction`.
std::vector<RowInk> measure_rows(Job& job, const std::vector<Line>& lines, Point direction);

}  // namespace mortar::ocr
