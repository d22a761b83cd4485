#pragma once

#include <vector>

#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

/// For each output position along an axis, the `taps` inputs that it mixes and their weights.
struct Samples {
  Index taps = 1;
  Dims sources;
  std::vector<float> weights;

  Index count() const { return std::ssize(sources) / taps; }
};

/// Along one axis of a float tensor.
Tensor resample(Planner& planner, const Tensor& input, Index axis, Samples samples);

/// Down and across a dense channels-last image, with one or two taps.
Tensor resample_image(Planner& planner, const Tensor& input, const Samples& down,
                      const Samples& across);

}  // namespace mortar::fast_cpu
