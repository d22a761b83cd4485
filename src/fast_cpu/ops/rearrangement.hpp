#pragma once

#include "fast_cpu/graph/operator.hpp"

namespace mortar::fast_cpu {

/// An operator that picks or reorders the elements of its first input, as the others say.
class Rearrangement : public Operator {
 public:
  /// The result is `growth` times as large, and the runtime passes over it so many times.
  explicit Rearrangement(double runtime_passes = 0, double growth = 1)
      : runtime_passes_(runtime_passes), growth_(growth) {}

  Rounding rounding(Index /*input*/) const override { return Rounding::passed_on; }

  /// Most views cost nothing, but some have to be copied later.
  Estimate estimate(std::span<const Guess> inputs) const override {
    return in_passes({inputs[0].count * growth_, inputs[0].is_open}, runtime_passes_,
                     runtime_passes_ / 2);
  }

  Need needs(Index input) const override { return input == 0 ? Need::elements : Need::contents; }

 private:
  double runtime_passes_;
  double growth_;
};

}  // namespace mortar::fast_cpu
