#include "fast_cpu/graph/sensitivity.hpp"

#include <algorithm>

#include "fast_cpu/graph/links.hpp"

namespace mortar::fast_cpu {

namespace {

bool is_among(const SourceNode& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

/// A choice among scores is what a model is for, and its result is an integer on purpose.
bool carries_errors(const SourceNode& node) {
  return !is_among(node, {"Shape", "Size", "ArgMax", "ArgMin", "TopK", "NonMaxSuppression"});
}

}  // namespace

std::set<std::string> find_sensitive(const SourceGraph& source) {
  const Links links(source);
  const Index count = std::ssize(source.nodes);
  std::vector<bool> feeds_a_step(count);
  for (Index node = count - 1; node >= 0; --node) {
    feeds_a_step[node] = std::ranges::any_of(links.after[node], [&](Index reader) {
      const SourceNode& next = source.nodes[reader];
      return is_among(next, {"Ceil", "Floor", "Round", "CumSum"}) ||
             (feeds_a_step[reader] && carries_errors(next));
    });
  }

  std::set<std::string> names;
  std::vector<bool> is_pooled(count);
  for (Index node = 0; node < count; ++node) {
    const auto is_small = [&](Index input) {
      if (input == unknown || source.values[input].constant != nullptr) return true;
      return links.producers[input] != unknown && is_pooled[links.producers[input]];
    };
    const SourceNode& found = source.nodes[node];
    is_pooled[node] = is_among(found, {"GlobalAveragePool", "GlobalMaxPool", "ReduceMean"}) ||
                      (!links.before[node].empty() && std::ranges::all_of(found.inputs, is_small) &&
                       !is_among(found, {"Resize", "Expand", "Tile"}));
    if ((is_pooled[node] || feeds_a_step[node]) && found.has_output(0)) {
      names.insert(source.values[found.outputs[0]].name);
    }
  }
  return names;
}

}  // namespace mortar::fast_cpu
