#pragma once

#include "fast_cpu/ops/weighted.hpp"

namespace mortar::fast_cpu {

/// A product with a constant matrix, along the last axis.
class Linear final : public Weighted {
 public:
  /// With a `rank` of 2, the input must be a matrix.
  Linear(const std::shared_ptr<const Constant>& matrix, bool inputs_first, Index rank = 1);

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;
  void allow(const Allowance& allowance) override;

 private:
  std::shared_ptr<const PackedWeights> packed_in(WeightStore& store) const override {
    return store.pack_matrices(weights);
  }
};

/// Attention's products take bfloat16 at either lower precision, where that is fast. In bytes, most
/// of a softmax's results would be zero.
Precision for_computed_sides(const Allowance& allowance);

/// A product of two computed tensors. A third input multiplies the right one first.
class MatMul final : public Operator {
 public:
  explicit MatMul(bool turns_left = false, bool turns_right = false)
      : turns_{turns_left, turns_right} {}

  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }
  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;
  void allow(const Allowance& allowance) override { precision_ = for_computed_sides(allowance); }

 private:
  std::array<bool, 2> turns_;
  Precision precision_ = Precision::exact;
};

/// ONNX's MatMul of two float tensors. The right one may be float16.
Tensor multiply_matrices(Planner& planner, Tensor left, Tensor right, Precision precision);

}  // namespace mortar::fast_cpu
