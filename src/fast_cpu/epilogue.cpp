#include <cmath>

#include "fast_cpu/basics.hpp"

namespace mortar::fast_cpu {

bool append(Epilogue& first, const Epilogue& second) {
  if (second.does_nothing()) return true;
  if (first.does_nothing()) {
    first = second;
    return true;
  }
  const float scale = first.scale * second.scale;
  const float shift = first.shift * second.scale + second.shift;
  if (!second.is_linear() || !std::isnormal(scale) || !std::isfinite(shift)) return false;
  // A large shift may cancel the input, or round it on purpose, before the next step.
  if (std::abs(first.shift * second.scale) > 64) return false;
  // A small one may be a guard against zero, which the sum of the two would lose.
  if (second.shift != 0 && std::abs(second.shift) < 1e-3F * std::abs(shift)) return false;
  first.scale = scale;
  first.shift = shift;
  return true;
}

}  // namespace mortar::fast_cpu
