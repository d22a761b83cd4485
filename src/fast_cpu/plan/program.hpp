#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "fast_cpu/graph/graph.hpp"
#include "fast_cpu/steps/weights.hpp"

namespace mortar::fast_cpu {

struct Plan;

/// A graph ready to run on any input shapes, from any number of threads.
class Program {
 public:
  /// Takes an optimised graph. Keeps no pointer to the constants that it borrowed.
  Program(Graph graph, const Kernels& kernels);

  const Graph& graph() const { return graph_; }
  const Kernels& kernels() const { return kernels_; }
  const PackedWeights& weights(NodeId node) const { return packed_[node]; }

  /// `inputs` holds the shape of each float input and the contents of each integer one.
  std::shared_ptr<const Plan> plan_for(const std::vector<Dims>& inputs) const;

 private:
  Graph graph_;
  const Kernels& kernels_;
  std::vector<PackedWeights> packed_;

  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Plan>> recent_plans_;  ///< the latest first
};

}  // namespace mortar::fast_cpu
