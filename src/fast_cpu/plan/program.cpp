#include "fast_cpu/plan/program.hpp"

#include <algorithm>

#include "support/brief_lock.hpp"

namespace mortar::fast_cpu {

namespace {

constexpr std::size_t most_plans = 64;
/// Two are kept however large they are.
constexpr Index most_plan_bytes = Index{3} << 20;

}  // namespace

Program::Program(Graph graph, WeightStore& store)
    : graph_(std::move(graph)),
      kernels_(store.kernels()),
      uses_(graph_.count_uses()),
      planned_contents_(graph_.find_planned_contents()) {
  std::vector<bool> is_read(graph_.values.size());
  for (const ValueId output : graph_.outputs) is_read[output] = true;
  for (const Node& node : graph_.nodes) {
    node.op->pack(store);
    for (const ValueId input : node.inputs) {
      if (input != unknown) is_read[input] = true;
    }
  }
  for (std::size_t id = 0; id < is_read.size(); ++id) {
    auto& constant = graph_.values[id].constant;
    constant = constant != nullptr && is_read[id] ? store.keep(constant) : nullptr;
  }
}

std::shared_ptr<const Plan> Program::plan_for(const std::vector<Signature>& inputs) const {
  {
    const detail::BriefLock lock(this);
    const auto found = std::ranges::find_if(
        recent_plans_, [&](const auto& plan) { return plan->inputs == inputs; });
    if (found != recent_plans_.end()) {
      std::rotate(recent_plans_.begin(), found, found + 1);
      return recent_plans_.front();
    }
  }
  auto plan = std::make_shared<const Plan>(make_plan(*this, inputs));
  std::vector<std::shared_ptr<const Plan>> evicted;  // outlives the lock
  const detail::BriefLock lock(this);
  recent_plans_.insert(recent_plans_.begin(), plan);
  Index bytes = 0;
  for (const auto& kept : recent_plans_) bytes += kept->held_bytes;
  while (recent_plans_.size() > (bytes > most_plan_bytes ? 2 : most_plans)) {
    bytes -= evicted.emplace_back(std::move(recent_plans_.back()))->held_bytes;
    recent_plans_.pop_back();
  }
  return plan;
}

}  // namespace mortar::fast_cpu
