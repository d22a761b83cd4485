#pragma once

#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

/// A rotary embedding. The tables have a row for each position, and a column for each pair of
/// elements that is turned. The rest of a head stays as it is.
struct Rotation {
  Tensor cosines;
  Tensor sines;
  /// Of int64: one for each token, or with a single column each sequence's first.
  Tensor positions;
  bool interleaves = false;  ///< a pair is two neighbours, and not one from each half
};

/// `heads` is [batch, token, head, element], as the result is.
Tensor rotate(Planner& planner, const Tensor& heads, const Rotation& rotation);

/// [batch, token, head, element] for [batch, token, elements of all heads].
Tensor split_heads(Planner& planner, const Tensor& tokens, Index heads);

}  // namespace mortar::fast_cpu
