#pragma once

// Attention to a cache that may have more room than it has tokens. How many it has is data, so one
// plan serves every length.

#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

/// Where each sequence's new tokens lie in its cache, as two dense lists of int64. The steps below
/// trust that `start + new tokens` and `end` are within the cache.
struct Extents {
  Tensor starts;
  Tensor ends;  ///< what follows is padding
};

/// Returns a cache [batch, head, capacity, element] with the earlier tokens of `past`, if there is
/// one, then `fresh`, which is [batch, token, head, element], and then zeros. If the result is
/// given the memory of `past`, only the fresh tokens are written.
Tensor append_to_cache(Planner& planner, const Tensor& past, const Tensor& fresh,
                       const Extents& extents, Index capacity);

struct Scoring {
  float scale = 1;
  float cap = 0;           ///< scores become `cap * tanh(score / cap)`, unless it is zero
  Index window = unknown;  ///< the latest keys that a query sees, its own among them
};

struct CachedAttention {
  Tensor queries;  ///< [batch, token, head, element], as the result is
  Tensor keys;     ///< as append_to_cache() gives them; neighbouring heads of queries share one
  Tensor values;
  Extents extents;
  Tensor bias;   ///< optional: [batch, head, token, key], and as long as every extent
  Tensor sinks;  ///< optional: for each head, the score of a key with no value
  Scoring scoring;
};

/// Each query sees the keys up to its own.
Tensor attend_to_cache(Planner& planner, const CachedAttention& attention);

}  // namespace mortar::fast_cpu
