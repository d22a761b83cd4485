#pragma once

#include <vector>

#include <mortar/image.hpp>

#include "ocr/geometry.hpp"

// What a page's pixels tell of its structure.
namespace mortar::ocr {

/// Ruled lines and the edges of shaded areas, as bounds along the direction of the rows.
struct Rules {
  std::vector<Bounds> across;
  std::vector<Bounds> down;
};

/// `text` holds the bounds of the lines, whose own strokes are no rules.
Rules find_rules(ImageView image, Point direction, const std::vector<Bounds>& text);

/// How a line is printed.
struct Print {
  /// The font's, in pixels.
  float size = 0;
  /// The width of the strokes, over that size.
  float weight = 0;
  /// Whether a dot stands before the line, which a detector often passes over.
  bool follows_bullet = false;
};

Print measure_print(ImageView image, const Line& line);

}  // namespace mortar::ocr
