#pragma once

#include <memory>
#include <vector>

#include "fast_cpu/graph/graph.hpp"
#include "fast_cpu/kernels/kernels.hpp"
#include "fast_cpu/steps/step.hpp"
#include "fast_cpu/steps/weights.hpp"

namespace mortar::fast_cpu {

/// What a step is made from. All but the operands outlive it.
struct Binding {
  const Node& node;
  const PackedWeights& packed;
  const Kernels& kernels;
  const std::vector<Dims>& operands;  ///< shapes of float inputs, contents of integer ones
};

using StepPointer = std::unique_ptr<Step>;

/// Throws ShapeError if the operands do not fit the node.
StepPointer bind(const Binding& binding);

StepPointer bind_pointwise(const Binding& binding);
StepPointer bind_direct_convolution(const Binding& binding);
StepPointer bind_transposed_convolution(const Binding& binding);
StepPointer bind_winograd(const Binding& binding);
StepPointer bind_window(const Binding& binding);
StepPointer bind_resize(const Binding& binding);
StepPointer bind_attention(const Binding& binding);
StepPointer bind_rowwise(const Binding& binding);
StepPointer bind_binary(const Binding& binding);
StepPointer bind_mean(const Binding& binding);
StepPointer bind_strided_copy(const Binding& binding);
StepPointer bind_concat(const Binding& binding);

}  // namespace mortar::fast_cpu
