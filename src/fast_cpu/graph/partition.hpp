#pragma once

#include <vector>

#include "fast_cpu/graph/source.hpp"

namespace mortar::fast_cpu {

/// Positions in SourceGraph::nodes, in order.
using Part = std::vector<Index>;

/// The connected parts of the graph that the provider runs faster than the runtime does. No path
/// leaves a part and comes back to it, so each can become one node. Notes in `source` the ranks
/// that it worked out on the way.
std::vector<Part> choose_parts(SourceGraph& source);

}  // namespace mortar::fast_cpu
