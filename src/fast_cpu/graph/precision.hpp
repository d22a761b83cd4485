#pragma once

#include "fast_cpu/graph/operator.hpp"
#include "fast_cpu/graph/source.hpp"

namespace mortar::fast_cpu {

/// Turns float16 into float32, or back. The importer puts it where a model's float16 meets
/// arithmetic, all of which is in float32.
class ChangeOfPrecision final : public Operator {
 public:
  explicit ChangeOfPrecision(Type result) : target(result) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override {
    return in_passes(inputs[0], 0.5, 1);
  }
  Rounding rounding(Index /*input*/) const override { return Rounding::passed_on; }

  Type target;
};

/// A float16 constant as float32, converted each time that it is read. Any other as it is.
std::shared_ptr<const Constant> widened(const std::shared_ptr<const Constant>& constant);

}  // namespace mortar::fast_cpu
