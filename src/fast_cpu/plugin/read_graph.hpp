#pragma once

#include <vector>

#include "fast_cpu/graph/source.hpp"
#include "fast_cpu/plugin/runtime.hpp"

namespace mortar::fast_cpu {

struct OfferedGraph {
  SourceGraph source;                   ///< its constants are readable while the OrtGraph lives
  std::vector<const OrtNode*> handles;  ///< one for each of its nodes
};

/// With `fused`, the node that stands for the graph, the inputs and outputs are that node's.
OfferedGraph read_graph(Runtime runtime, const OrtGraph* graph, const OrtNode* fused = nullptr);

}  // namespace mortar::fast_cpu
