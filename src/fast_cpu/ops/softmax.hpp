#pragma once

#include "fast_cpu/ops/reduce.hpp"

namespace mortar::fast_cpu {

class Softmax final : public Operator {
 public:
  explicit Softmax(Axes along, bool zeroes = false) : axes(std::move(along)), zeroes_nan(zeroes) {}

  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;

  Axes axes;
  bool zeroes_nan;  ///< as PyTorch's attention does for a row that is wholly masked
};

}  // namespace mortar::fast_cpu
