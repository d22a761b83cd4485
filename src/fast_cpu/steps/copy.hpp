#pragma once

#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

/// A dense copy of any view. Operators use Planner::dense(), which makes no needless one.
Tensor copy_of(Planner& planner, const Tensor& tensor);

/// The tensors joined along an axis, in the layout that most suits them.
Tensor concatenate(Planner& planner, const Tensors& pieces, Index axis);

}  // namespace mortar::fast_cpu
