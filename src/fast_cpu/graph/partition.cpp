#include "fast_cpu/graph/partition.hpp"

#include <algorithm>
#include <map>

#include "fast_cpu/graph/gain.hpp"
#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/graph/quantised_units.hpp"

namespace mortar::fast_cpu {

namespace {

class DisjointSets {
 public:
  explicit DisjointSets(Index count) : parents_(identity_order(count)) {}

  Index root(Index member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void join(Index first, Index second) { parents_[root(first)] = root(second); }

 private:
  Dims parents_;
};

/// A part is planned before it runs, so no shape in it may depend on elements that it computes.
void leave_what_decides_shapes(const Graph& graph, std::vector<std::string>& reasons) {
  std::vector<bool> is_fixed(graph.values.size());
  for (std::size_t id = 0; id < is_fixed.size(); ++id)
    is_fixed[id] = graph.values[id].constant != nullptr;
  for (const Node& node : graph.nodes) {
    bool has_fixed_inputs = true;
    for (Index at = 0; at < std::ssize(node.inputs); ++at) {
      const ValueId input = node.inputs[at];
      const Need need = node.op->needs(at);
      if (input == unknown || is_fixed[input] || need == Need::shape) continue;
      has_fixed_inputs = false;
      const NodeId producer = graph.values[input].producer;
      if (need == Need::contents && producer != unknown) {
        reasons[graph.nodes[producer].origin] =
            "its result depends on the data and decides a shape";
      }
    }
    for (const ValueId output : node.outputs) is_fixed[output] = has_fixed_inputs;
  }
}

/// Nodes of one round have no path between them through the runtime.
Dims assign_rounds(const SourceGraph& source, const Links& links,
                   const std::vector<std::string>& reasons) {
  const Index count = std::ssize(source.nodes);
  const auto hands_over = [&](Index from, Index to) {
    return reasons[from].empty() && !reasons[to].empty() ? 1 : 0;
  };
  Dims rounds(count, 0);
  for (Index node = 0; node < count; ++node) {
    for (const Index producer : links.before[node]) {
      rounds[node] = std::max(rounds[node], rounds[producer] + hands_over(producer, node));
    }
  }
  // Work waits for its readers. Otherwise a detour for a mask would cut the first layer in two.
  for (Index node = count - 1; node >= 0; --node) {
    if (!reasons[node].empty() || links.after[node].empty()) continue;
    rounds[node] = count;
    for (const Index reader : links.after[node]) {
      rounds[node] = std::min(rounds[node], rounds[reader] - hands_over(node, reader));
    }
  }
  // A shape is cheaper to hand over than its tensor.
  for (Index node = 0; node < count; ++node) {
    const Dims& before = links.before[node];
    if (source.nodes[node].op == "Shape" && reasons[node].empty() && !before.empty() &&
        reasons[before[0]].empty()) {
      rounds[node] = rounds[before[0]];
    }
  }
  return rounds;
}

std::vector<Part> connected_parts(const Links& links, const Dims& rounds,
                                  const std::vector<std::string>& reasons) {
  const Index count = std::ssize(rounds);
  DisjointSets sets(count);
  for (Index node = 0; node < count; ++node) {
    for (const Index producer : links.before[node]) {
      if (reasons[node].empty() && reasons[producer].empty() && rounds[producer] == rounds[node]) {
        sets.join(producer, node);
      }
    }
  }
  std::map<Index, Part> by_root;
  for (Index node = 0; node < count; ++node) {
    if (reasons[node].empty()) by_root[sets.root(node)].push_back(node);
  }
  std::vector<Part> parts;
  parts.reserve(by_root.size());
  for (auto& [root, part] : by_root) parts.push_back(std::move(part));
  std::ranges::sort(parts);
  return parts;
}

}  // namespace

Partition choose_parts(const SourceGraph& source, Taking taking) {
  const Links links(source);
  Importer importer(source);
  Partition partition;
  std::vector<std::string>& reasons = partition.reasons;
  for (Index node = 0; node < std::ssize(source.nodes); ++node) {
    std::string reason = lost_fusion(source, links, reasons, node);
    if (reason.empty()) reason = why_not_quantised(source, links, node);
    reasons.push_back(reason.empty() ? importer.add(node) : std::move(reason));
  }
  leave_what_decides_shapes(importer.graph(), reasons);
  const GainEstimator estimator(source, links, importer);
  partition.work = estimator.work();
  for (Index node = 0; taking == Taking::faster && node < std::ssize(reasons); ++node) {
    if (reasons[node].empty() && estimator.is_much_slower(node)) {
      reasons[node] = "it has too few channels for fast-cpu's kernels, so the runtime's are faster";
    }
  }
  keep_quantised_units_whole(source, links, reasons);
  partition.parts = connected_parts(links, assign_rounds(source, links, reasons), reasons);
  if (taking == Taking::all) return partition;

  std::erase_if(partition.parts, [&](const Part& part) {
    const std::string objection = estimator.objection_to(part);
    for (const Index node : part) reasons[node] = objection;
    return !objection.empty();
  });
  return partition;
}

}  // namespace mortar::fast_cpu
