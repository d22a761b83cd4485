#pragma once

#include "fast_cpu/graph/graph.hpp"

namespace mortar::fast_cpu {

// The passes, in the order in which they run. Each leaves the graph tidy, and holds for inputs of
// any shape. What depends on shapes, such as residuals and attention, is fused while planning.

/// Turns arithmetic with one number into a scale and shift, and joins those that follow each other
/// or an activation.
void fold_scalars(Graph& graph);

/// Recognises hard-swish, SiLU and both forms of GELU, written out as `x * gate(x)`, and the
/// `x + x * gate` of a squeeze-excite block.
void fuse_activations(Graph& graph);

/// Recognises layer, RMS, instance and group normalisation with the scales and shifts after them,
/// and a softmax that gives zeros for NaN.
void fuse_normalisations(Graph& graph);

/// Folds scales and shifts into the weights before them. Nothing moves forward into a convolution,
/// where it would change the zero padding.
void fold_into_weights(Graph& graph);

/// Has a product of two computed tensors take on the scaling and widening of its right side, which
/// would otherwise copy a whole cache.
void fuse_products(Graph& graph);

/// Averages an image before a plain pointwise convolution that widens it, not after, so that the
/// wide image need not be stored.
void pool_before_widening(Graph& graph);

/// Has layers whose weights are dequantised constants keep them as bytes, and multiply the bytes of
/// an input that is dequantised too.
void fuse_quantised(Graph& graph);

inline void optimise(Graph& graph) {
  fold_scalars(graph);
  fuse_activations(graph);
  fuse_normalisations(graph);
  fold_into_weights(graph);
  fuse_products(graph);
  pool_before_widening(graph);
  fuse_quantised(graph);
}

}  // namespace mortar::fast_cpu
