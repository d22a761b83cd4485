#pragma once

#include <vector>

#include "image/warp.hpp"

namespace mortar::ocr {

/// Columns without ink.
struct Gap {
  int begin = 0;
  int end = 0;

  int width() const { return end - begin; }
};

/// Which columns of a line's crop hold ink, be it dark or light.
class Ink {
 public:
  Ink() = default;
  /// The crop's values are -1 to 1.
  explicit Ink(const detail::Planes& crop);

  int width() const { return static_cast<int>(inked_.size()); }

  /// The widest gap that reaches between two places, whole. An empty one halfway if there is none.
  Gap widest_gap(float from, float to) const;

 private:
  std::vector<bool> inked_;
};

}  // namespace mortar::ocr
