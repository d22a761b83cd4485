#pragma once

#include <cstdint>
#include <vector>

#include "ocr/geometry.hpp"

namespace mortar::ocr {

/// The detector's output: for each pixel, the probability times 255 that it is a line's core.
struct TextMap {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> levels;
};

struct BoxRules {
  float pixel_threshold = 0.3F;
  float box_threshold = 0.5F;
  float unclip_ratio = 1.4F;
  bool dilate = true;
  int min_size = 3;
};

/// A line for each connected region, with its box in the map's pixels and its score.
std::vector<Line> find_lines(const TextMap& map, const BoxRules& rules);

/// Pixels that touch.
struct Blob : Bounds {
  float fill = 0;         ///< The share of the bounds that they cover.
  std::uint8_t peak = 0;  ///< Their highest level.
};

/// The connected regions of the levels above `threshold`, which is 0 to 1.
std::vector<Blob> find_blobs(const TextMap& map, float threshold);

/// Joins the boxes that touch within a row. Read apart, each would hold a piece of the other.
void join_touching(std::vector<Line>& lines);

}  // namespace mortar::ocr
