#pragma once

#include <memory>
#include <vector>

#include "fast_cpu/graph/graph.hpp"
#include "fast_cpu/plan/plan.hpp"
#include "fast_cpu/steps/weights.hpp"

namespace mortar::fast_cpu {

/// A graph ready to run on any input shapes, from any number of threads.
class Program {
 public:
  /// Takes an optimised graph. Keeps no pointer to the constants that it borrowed.
  Program(Graph graph, WeightStore& store);

  const Graph& graph() const { return graph_; }
  const Kernels& kernels() const { return kernels_; }
  bool needs_contents(ValueId value) const { return planned_contents_[value]; }
  Index uses(ValueId value) const { return uses_[value]; }
  /// Whether a plan depends on the elements of this input, and not only on its shape.
  bool plans_with_contents(Index input) const { return planned_contents_[graph_.inputs[input]]; }

  std::shared_ptr<const Plan> plan_for(const std::vector<Signature>& inputs) const;

 private:
  Graph graph_;
  const Kernels& kernels_;
  std::vector<Index> uses_;
  std::vector<bool> planned_contents_;
  mutable std::vector<std::shared_ptr<const Plan>> recent_plans_;  ///< the latest first
};

}  // namespace mortar::fast_cpu
