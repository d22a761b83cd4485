#pragma once

#include <optional>
#include <utility>

#include "fast_cpu/kernels/quantised.hpp"
#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

// The scales and zero points broadcast to `x`. If they are single and known, the step that makes
// `x` may take the work on.

/// The result has the type of the zero points.
Tensor quantise(Planner& planner, const Tensor& x, const Tensor& scales, const Tensor& zero_points);
Tensor dequantise(Planner& planner, const Tensor& x, const Tensor& scales,
                  const Tensor& zero_points);

/// The scale and the zero point that DynamicQuantizeLinear gives these floats.
Tensors choose_quantisation(Planner& planner, const Tensor& x);

/// If nothing else reads these floats, and they are only some bytes dequantised: the same view of
/// those bytes.
std::optional<std::pair<Tensor, Quantisation>> bytes_behind(Planner& planner, const Tensor& floats);

}  // namespace mortar::fast_cpu
