#pragma once

#include <vector>

#include "fast_cpu/graph/source.hpp"

namespace mortar::fast_cpu {

/// Some of a part's nodes, which are planned together. Values are named as in the part.
struct Piece {
  Dims nodes;
  Dims inputs;   ///< of the part, or outputs of earlier pieces
  Dims outputs;  ///< of the part, or inputs of later pieces
  /// An earlier piece that does just the same to its own inputs, or `unknown`.
  Index twin = unknown;
};

/// A decoder's cache is longer in each step, and few of its nodes see that. This puts those in
/// pieces of their own, so that the others keep their plans. Any other part is a single piece.
///
/// Where it cuts is a guess from the operators alone. A poor one costs time, but changes no result.
std::vector<Piece> cut_around_caches(const SourceGraph& part);

}  // namespace mortar::fast_cpu
