#pragma once

#include "fast_cpu/ops/weighted.hpp"

namespace mortar::fast_cpu {

class Conv final : public Weighted {
 public:
  Conv(Weights filters, const Windows& sliding)
      : Weighted(std::move(filters), 2 + sliding.axes, 1), windows(sliding) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;
  void allow(const Allowance& allowance) override;

  bool is_pointwise() const { return weights.groups == 1 && windows.is_pointwise(); }
  bool is_depthwise() const {
    return weights.inputs == 1 && weights.groups == weights.outputs && !is_pointwise();
  }

  Windows windows;

 private:
  /// With few channels, neighbouring taps are read as one run.
  Index joined_taps() const;
  Rates float_rates(bool suits_winograd) const;
  Rates method_rates() const;
  std::shared_ptr<const PackedWeights> packed_in(WeightStore& store) const override;
  Tensor convolve(Planner& planner, const Image& image) const;
};

}  // namespace mortar::fast_cpu
