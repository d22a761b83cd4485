#pragma once

#include "fast_cpu/ops/rearrangement.hpp"

namespace mortar::fast_cpu {

class Reshape final : public Rearrangement {
 public:
  explicit Reshape(bool zero_is_a_size) : allows_zero(zero_is_a_size) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override;

  bool allows_zero;
};

}  // namespace mortar::fast_cpu
