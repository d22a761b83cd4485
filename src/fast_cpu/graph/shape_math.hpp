#pragma once

#include <vector>

#include "fast_cpu/graph/graph.hpp"

namespace mortar::fast_cpu {

// An operand here is the shape of a float tensor, or the contents of an integer one. All of these
// throw ShapeError if the operands do not fit.

/// The contents of an integer node.
Dims calculate_integers(const Node& node, const std::vector<Dims>& operands);

/// The shape after a reshape, flatten, squeeze or unsqueeze.
Dims reshaped(const Node& node, const std::vector<Dims>& operands);

/// ONNX's bounds of a slice, within an axis of `size`.
Range clamp_slice(Index start, Index end, Index size);

}  // namespace mortar::fast_cpu
