#include "fast_cpu/graph/graph.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace mortar::fast_cpu {

Guess largest(std::span<const Guess> inputs) {
  Guess result;
  for (const Guess& input : inputs) {
    result = {std::max(result.count, input.count), result.is_open || input.is_open};
  }
  return result;
}

ValueId Graph::add_value(Value value) {
  values.push_back(std::move(value));
  return std::ssize(values) - 1;
}

ValueId Graph::add_constant(Constant constant) {
  const Type type = constant.type;
  return add_value({.type = type, .constant = std::make_shared<Constant>(std::move(constant))});
}

Values Graph::add_node(Node node, const std::vector<Type>& results) {
  for (const Type type : results) node.outputs.push_back(add_value({type, std::ssize(nodes)}));
  return nodes.emplace_back(std::move(node)).outputs;
}

std::vector<Index> Graph::count_uses() const {
  std::vector<Index> uses(values.size());
  for (const Node& node : nodes) {
    for (Index at = 0; at < std::ssize(node.inputs); ++at) {
      if (node.inputs[at] != unknown && node.op->needs(at) != Need::shape) ++uses[node.inputs[at]];
    }
  }
  for (const ValueId output : outputs) ++uses[output];
  return uses;
}

std::vector<bool> Graph::find_planned_contents() const {
  std::vector<bool> needed(values.size());
  for (const Node& node : std::views::reverse(nodes)) {
    const bool is_needed =
        std::ranges::any_of(node.outputs, [&](ValueId id) { return needed[id]; });
    for (Index at = 0; at < std::ssize(node.inputs); ++at) {
      const Need need = node.op->needs(at);
      if (node.inputs[at] == unknown || need == Need::shape) continue;
      if (is_needed || need == Need::contents) needed[node.inputs[at]] = true;
    }
  }
  return needed;
}

void Graph::tidy() {
  std::vector<Node> kept;
  kept.reserve(nodes.size());
  std::vector<bool> is_kept(nodes.size());
  std::vector<NodeId> pending;
  const auto wait_for = [&](const Values& needed) {
    for (const ValueId value : std::views::reverse(needed)) {
      const NodeId producer = value == unknown ? unknown : values[value].producer;
      if (producer != unknown && !is_kept[producer]) pending.push_back(producer);
    }
  };
  // Depth first, without recursion: a model may be thousands of nodes deep.
  for (wait_for(outputs); !pending.empty();) {
    const NodeId id = pending.back();
    const std::size_t waiting = pending.size();
    if (!is_kept[id]) {
      wait_for(nodes[id].inputs);
      if (pending.size() > waiting) continue;
      is_kept[id] = true;
      kept.push_back(std::move(nodes[id]));
    }
    pending.pop_back();
  }
  nodes = std::move(kept);
  for (Value& value : values) value.producer = unknown;
  for (NodeId id = 0; id < std::ssize(nodes); ++id) {
    for (const ValueId output : nodes[id].outputs) values[output].producer = id;
  }
}

}  // namespace mortar::fast_cpu
