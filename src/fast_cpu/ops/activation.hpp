#pragma once

#include "fast_cpu/graph/operator.hpp"

namespace mortar::fast_cpu {

/// A function of each element of a float tensor.
class Activation final : public Operator {
 public:
  explicit Activation(const Epilogue& function, Index rank = 0)
      : epilogue(function), least_rank(rank) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;
  Rounding rounding(Index input) const override;

  bool is(Function function) const { return epilogue.function == function; }
  bool is_bare(Function function) const { return is(function) && !epilogue.rescales(); }

  Epilogue epilogue;
  Index least_rank;  ///< of the constants that were folded in, to which the result broadcasts
};

}  // namespace mortar::fast_cpu
