#include "fast_cpu/graph/graph.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace mortar::fast_cpu {

bool Node::has_epilogue() const {
  return !is_integer() && (op == Op::conv || op == Op::conv_transpose || op == Op::linear ||
                           op == Op::unary || op == Op::binary);
}

Node float_constant(Dims dims, std::vector<float> values) {
  Node node{.op = Op::constant, .rank = std::ssize(dims)};
  node.dims = std::move(dims);
  node.owned_floats = std::make_shared<const std::vector<float>>(std::move(values));
  node.floats = *node.owned_floats;
  return node;
}

Node integer_constant(Dims values) {
  return {.op = Op::constant, .rank = 1, .type = Type::int64, .integers = std::move(values)};
}

Node unary_node(NodeId input, Index rank, const Epilogue& epilogue) {
  return {.op = Op::unary, .inputs = {input}, .rank = rank, .epilogue = epilogue};
}

NodeId Graph::add(Node node) {
  nodes.push_back(std::move(node));
  return size() - 1;
}

std::vector<Index> Graph::count_uses() const {
  std::vector<Index> uses(nodes.size());
  for (const Node& node : nodes) {
    for (const NodeId input : node.inputs) ++uses[input];
  }
  for (const NodeId output : outputs) ++uses[output];
  return uses;
}

void Graph::tidy() {
  std::vector<Node> kept;
  kept.reserve(nodes.size());
  std::vector<NodeId> moved_to(nodes.size(), unknown);
  // Depth first, without recursion: a model may be thousands of nodes deep.
  std::vector<NodeId> pending(outputs.rbegin(), outputs.rend());
  pending.insert(pending.end(), inputs.rbegin(), inputs.rend());
  while (!pending.empty()) {
    const NodeId id = pending.back();
    const std::size_t waiting = pending.size();
    if (moved_to[id] == unknown) {
      const std::vector<NodeId>& needed = nodes[id].inputs;
      std::copy_if(needed.rbegin(), needed.rend(), std::back_inserter(pending),
                   [&](NodeId input) { return moved_to[input] == unknown; });
      if (pending.size() > waiting) continue;
      for (NodeId& input : nodes[id].inputs) input = moved_to[input];
      moved_to[id] = std::ssize(kept);
      kept.push_back(std::move(nodes[id]));
    }
    pending.pop_back();
  }
  nodes = std::move(kept);
  for (NodeId& input : inputs) input = moved_to[input];
  for (NodeId& output : outputs) output = moved_to[output];
}

}  // namespace mortar::fast_cpu
