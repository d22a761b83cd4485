#pragma once

// Choosing the scale at which the detector sees an image.

#include <vector>

#include <mortar/ocr/page.hpp>

#include "image/warp.hpp"

namespace mortar::ocr {

/// Most pages show their text well at under a megapixel, however many they have.
float first_scale(float width, float height);

/// The height of the small print: a fifth of the long lines are lower. 0 if there are no lines.
float small_print_height(const std::vector<Line>& lines);

/// Whether the detector starts to miss and merge lines of this height at this scale.
bool is_too_small(float height, float scale);
float scale_for(float height);

/// The short side of a line's box.
float thickness(const Line& line);
/// The long side of a line's box over its short side.
float elongation(const Line& line);
bool is_on_a_line(Point point, const std::vector<Line>& lines);

struct Contrast {
  bool is_blank = true;
  /// The middles of the small squares that hold a clear edge.
  std::vector<Point> detail;
};

/// The tile's sides are multiples of 16.
Contrast measure_contrast(const detail::Planes& tile, const detail::Normalisation& normalisation);

/// The few places, each about `side` across, with the most detail that lies on no line.
std::vector<Point> unexplained_places(const std::vector<Point>& detail,
                                      const std::vector<Line>& lines, float side);

}  // namespace mortar::ocr
