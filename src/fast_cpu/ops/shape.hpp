#pragma once

#include <limits>

#include "fast_cpu/graph/operator.hpp"

namespace mortar::fast_cpu {

/// The sizes of some neighbouring axes.
class Shape final : public Operator {
 public:
  static constexpr Index to_the_end = std::numeric_limits<Index>::max();

  explicit Shape(Range wanted) : axes(wanted) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> /*inputs*/) const override { return {}; }
  Need needs(Index /*input*/) const override { return Need::shape; }

  Range axes;  ///< a negative bound counts from the end
};

}  // namespace mortar::fast_cpu
