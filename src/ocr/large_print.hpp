#pragma once

// A tile sees only a slice of large letters at its edge, and the detector finds a line in each
// slice. So large print takes its boxes from a look from farther away.

#include <vector>

#include "ocr/geometry.hpp"

namespace mortar::ocr {

/// The scale for such a look, if a line found at `scale` is large and meets a seam. Otherwise 0.
float scale_for_large_print(const std::vector<Line>& lines, const std::vector<Bounds>& seams,
                            float scale);

/// Replaces the pieces of large print in `lines`, found at `scale`, by the whole lines.
void keep_large_print(std::vector<Line> farther, float scale, std::vector<Line>& lines);

}  // namespace mortar::ocr
