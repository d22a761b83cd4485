#include "fast_cpu/plan/program.hpp"

#include <algorithm>
#include <map>

#include "fast_cpu/plan/plan.hpp"
#include "support/float_mode.hpp"

namespace mortar::fast_cpu {

namespace {

constexpr std::size_t plans_kept = 8;

bool packs_alike(const Node& first, const Node& second) {
  const auto traits = [](const Node& node) {
    const Weights& weights = node.weights;
    return std::tie(node.op, node.windows, weights.outputs, weights.inputs, weights.groups,
                    weights.inputs_first, weights.scales);
  };
  return traits(first) == traits(second);
}

}  // namespace

Program::Program(Graph graph, const Kernels& kernels)
    : graph_(std::move(graph)), kernels_(kernels), packed_(graph_.nodes.size()) {
  const detail::FlushDenormals flush;
  std::map<const float*, NodeId> packers;
  for (NodeId id = 0; id < graph_.size(); ++id) {
    Node& node = graph_[id];
    if (!node.floats.empty() && node.owned_floats == nullptr) {
      node = float_constant(node.dims, {node.floats.begin(), node.floats.end()});
    }
    if (node.weights.data == nullptr) continue;
    const auto [packer, is_first] = packers.try_emplace(node.weights.data, id);
    const bool shares = !is_first && packs_alike(graph_[packer->second], node);
    packed_[id] = shares ? packed_[packer->second] : pack_weights(node, kernels);
    node.weights.data = nullptr;
  }
}

std::shared_ptr<const Plan> Program::plan_for(const std::vector<Dims>& inputs) const {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        recent_plans_, [&](const auto& plan) { return plan->inputs == inputs; });
    if (found != recent_plans_.end()) {
      std::rotate(recent_plans_.begin(), found, found + 1);
      return recent_plans_.front();
    }
  }
  auto plan = std::make_shared<const Plan>(make_plan(*this, inputs));
  std::shared_ptr<const Plan> evicted;  // outlives the lock
  const std::scoped_lock lock(mutex_);
  if (recent_plans_.size() == plans_kept) {
    evicted = std::move(recent_plans_.back());
    recent_plans_.pop_back();
  }
  recent_plans_.insert(recent_plans_.begin(), plan);
  return plan;
}

}  // namespace mortar::fast_cpu
