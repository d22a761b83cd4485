#pragma once

#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

/// A float32 or float16 tensor as the other of the two, or as it is if it has that type.
Tensor in_precision(Planner& planner, const Tensor& tensor, Type type);

}  // namespace mortar::fast_cpu
