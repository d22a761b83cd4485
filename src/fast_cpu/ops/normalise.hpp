#pragma once

#include "fast_cpu/ops/reduce.hpp"
#include "fast_cpu/steps/normalisation.hpp"

namespace mortar::fast_cpu {

/// Layer, RMS, instance and group normalisation. Each input after the first multiplies the result
/// or is added to it, in turn.
class Normalise final : public Operator {
 public:
  struct Follower {
    Arithmetic arithmetic;
    bool is_by_channel = false;  ///< a list along axis 1, and not broadcast from the end
  };

  Normalise(Axes along, const Normalisation& method) : axes(std::move(along)), how(method) {}

  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;

  Axes axes;
  Normalisation how;
  Index groups = 0;  ///< if set, the channels of each group are normalised together
  std::vector<Follower> followers;
  Index least_rank = 0;  ///< of the constants that it was written out with

 private:
  Tensor normalise(Planner& planner, const Tensor& x, std::span<const Tensor> operands,
                   Index& applied) const;
};

/// With the statistics given: a scale and a shift for each channel, as its inputs.
class BatchNorm final : public Operator {
 public:
  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;
};

}  // namespace mortar::fast_cpu
