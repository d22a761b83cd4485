#pragma once

#include <vector>

#include "fast_cpu/graph/source.hpp"

namespace mortar::fast_cpu {

/// Who reads what in a source graph. Nodes are named by their positions.
struct Links {
  explicit Links(const SourceGraph& source)
      : producers(source.values.size(), unknown),
        readers(source.values.size()),
        before(source.nodes.size()),
        after(source.nodes.size()) {
    for (Index node = 0; node < std::ssize(source.nodes); ++node) {
      for (const Index input : source.nodes[node].inputs) {
        if (input == unknown) continue;
        readers[input].push_back(node);
        if (producers[input] == unknown) continue;
        before[node].push_back(producers[input]);
        after[producers[input]].push_back(node);
      }
      for (const Index output : source.nodes[node].outputs) {
        if (output != unknown) producers[output] = node;
      }
    }
    for (const Index output : source.outputs) readers[output].push_back(unknown);
  }

  Dims producers;             ///< by value
  std::vector<Dims> readers;  ///< by value, with `unknown` for the graph's caller
  std::vector<Dims> before;   ///< by node: those whose results it reads
  std::vector<Dims> after;
};

}  // namespace mortar::fast_cpu
