#pragma once

#include "fast_cpu/graph/operator.hpp"

namespace mortar::fast_cpu {

/// Compares two tensors of one type, which broadcast. Logic is a comparison of truth values.
class Comparison final : public Operator {
 public:
  enum class Relation : std::uint8_t { equal, unequal, less, at_most, both, either };

  explicit Comparison(Relation kind) : relation(kind) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;

  Relation relation;
};

}  // namespace mortar::fast_cpu
