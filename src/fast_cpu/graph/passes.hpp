#pragma once

#include "fast_cpu/graph/graph.hpp"

namespace mortar::fast_cpu {

// The passes, in the order in which they run. Each leaves the graph tidy.

/// Turns arithmetic with one number into a scale and shift, and joins those that follow each other
/// or an activation.
void fold_scalars(Graph& graph);

/// Recognises hard-swish, SiLU and both forms of GELU, written out as `x * gate(x)`.
void fuse_activations(Graph& graph);

/// Recognises layer normalisation, attention, and the `x + x * gate` of a squeeze-excite block.
void fuse_blocks(Graph& graph);

/// Folds scales and shifts into the weights before them, and activations into their producer's
/// epilogue. Nothing moves forward into a convolution, where it would change the zero padding.
void fold_into_producers(Graph& graph);

/// Averages an image before a plain pointwise convolution that widens it, not after, so that the
/// wide image need not be stored.
void pool_before_widening(Graph& graph);

/// Stores images channels-last, and delays each transpose until something needs it. Afterwards,
/// axes and shapes are those of the tensors as stored.
void assign_layouts(Graph& graph);

inline void optimise(Graph& graph) {
  fold_scalars(graph);
  fuse_activations(graph);
  fuse_blocks(graph);
  fold_into_producers(graph);
  pool_before_widening(graph);
  assign_layouts(graph);
}

}  // namespace mortar::fast_cpu
