#pragma once

#include <string>
#include <vector>

#include "fast_cpu/graph/source.hpp"

namespace mortar::fast_cpu {

/// Positions in SourceGraph::nodes, in order.
using Part = std::vector<Index>;

/// A node's products, as far as their size can be told before a run.
struct Work {
  double multiply_adds = 0;
  Precision precision = Precision::exact;
};

struct Partition {
  /// No path leaves a part and comes back to it, so each can become one node.
  std::vector<Part> parts;
  /// For each node, why it is left to the runtime. Empty if it is in a part.
  std::vector<std::string> reasons;
  std::vector<Work> work;  ///< of each node, were it in a part
};

enum class Taking : std::uint8_t {
  faster,  ///< the parts that are estimated to run faster than in the runtime
  all,
};

Partition choose_parts(const SourceGraph& source, Taking taking = Taking::faster);

}  // namespace mortar::fast_cpu
