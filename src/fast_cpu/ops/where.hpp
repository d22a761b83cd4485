#pragma once

#include "fast_cpu/graph/operator.hpp"

namespace mortar::fast_cpu {

class Where final : public Operator {
 public:
  Rounding rounding(Index /*input*/) const override { return Rounding::passed_on; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;
};

/// Elements of `chosen` where the condition holds, and of `otherwise` elsewhere.
Tensor select(Planner& planner, const Tensor& condition, const Tensor& chosen,
              const Tensor& otherwise);

}  // namespace mortar::fast_cpu
