#pragma once

#include "fast_cpu/graph/operator.hpp"

namespace mortar::fast_cpu {

/// Some axes of a tensor whose rank is not known yet.
struct Axes {
  Dims listed;
  bool and_later = false;  ///< every axis from the one listed on

  static Axes from(Index first) { return {{first}, true}; }
  /// In order and not negative. Throws ShapeError if one does not exist.
  Dims among(Index rank) const;
  bool operator==(const Axes&) const = default;
};

/// A sum or a mean of floats.
class Reduce final : public Operator {
 public:
  Reduce(Axes along, bool is_mean, bool keeps)
      : axes(std::move(along)), averages(is_mean), keeps_axes(keeps) {}

  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;

  Axes axes;
  bool averages;
  bool keeps_axes;
};

}  // namespace mortar::fast_cpu
