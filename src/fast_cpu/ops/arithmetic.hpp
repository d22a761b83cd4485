#pragma once

#include "fast_cpu/graph/operator.hpp"

namespace mortar::fast_cpu {

/// Arithmetic between two tensors of one type, which broadcast.
class Binary final : public Operator {
 public:
  explicit Binary(Arithmetic kind) : arithmetic(kind) {}

  Rounding rounding(Index input) const override {
    return arithmetic == Arithmetic::divide && input == 1 ? Rounding::amplified
                                                          : Rounding::passed_on;
  }

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;

  Arithmetic arithmetic;
  /// A quotient by a number does not become a product, nor is a number merged with the next one.
  bool is_exact = false;
};

}  // namespace mortar::fast_cpu
