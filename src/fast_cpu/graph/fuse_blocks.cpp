#include <cmath>
#include <utility>

#include "fast_cpu/graph/passes.hpp"

namespace mortar::fast_cpu {

namespace {

bool is_last_axis_mean(const Node& node) {
  return node.op == Op::mean && node.axes == Dims{node.rank - 1};
}

bool is_bare(const Node& node, Function function) {
  return node.is(function) && !node.epilogue.rescales();
}

/// x, if the node is x - mean(x).
NodeId centred_input(const Graph& graph, const Node& node) {
  if (!node.is(Arithmetic::subtract)) return unknown;
  const Node& mean = graph[node.inputs[1]];
  return is_last_axis_mean(mean) && mean.inputs[0] == node.inputs[0] ? node.inputs[0] : unknown;
}

/// centred / sqrt(mean(centred^2) + epsilon). The scale and the bias are folded in later.
void fuse_layer_norm(Graph& graph, Node& division) {
  const NodeId x = centred_input(graph, graph[division.inputs[0]]);
  const Node& root = graph[division.inputs[1]];
  if (x == unknown || !is_bare(root, Function::sqrt)) return;
  const Node& padded = graph[root.inputs[0]];
  if (!padded.is(Function::identity) || padded.epilogue.scale != 1) return;
  const Node& variance = graph[padded.inputs[0]];
  if (!is_last_axis_mean(variance)) return;
  const Node& square = graph[variance.inputs[0]];
  const bool is_square = is_bare(square, Function::square) ||
                         (square.is(Arithmetic::multiply) && square.inputs[0] == square.inputs[1]);
  if (!is_square || centred_input(graph, graph[square.inputs[0]]) != x) return;
  division.op = Op::layer_norm;
  division.inputs = {x};
  division.epsilon = padded.epilogue.shift;
}

/// Steps back over a plain scaling, which it collects in `factor`.
NodeId before_scaling(const Graph& graph, NodeId id, float& factor) {
  const Node& node = graph[id];
  if (!node.is(Function::identity) || node.epilogue.shift != 0) return id;
  factor *= node.epilogue.scale;
  return node.inputs[0];
}

bool fuse_scores(const Graph& graph, Node& output, NodeId scaled_scores, NodeId mask) {
  float factor = 1;
  const Node& scores = graph[before_scaling(graph, scaled_scores, factor)];
  if (scores.op != Op::matmul) return false;
  const NodeId query = before_scaling(graph, scores.inputs[0], factor);
  const NodeId key = before_scaling(graph, scores.inputs[1], factor);
  if (!std::isnormal(factor)) return false;
  output.op = Op::attention;
  output.factor = factor;
  output.inputs = {query, key, output.inputs[1]};
  if (mask != unknown) output.inputs.push_back(mask);
  return true;
}

void fuse_attention(const Graph& graph, Node& output) {
  const Node& softmax = graph[output.inputs[0]];
  if (softmax.op != Op::softmax || softmax.axes[0] != softmax.rank - 1) return;
  const Node& sum = graph[softmax.inputs[0]];
  if (!sum.is(Arithmetic::add)) {
    fuse_scores(graph, output, softmax.inputs[0], unknown);
  } else if (!fuse_scores(graph, output, sum.inputs[0], sum.inputs[1])) {
    fuse_scores(graph, output, sum.inputs[1], sum.inputs[0]);
  }
}

/// x + x * gate is x * (gate + 1), and the gate is far smaller than x.
void fuse_excitation(Graph& graph, NodeId sum, const std::vector<Index>& uses) {
  for (const int side : {0, 1}) {
    const NodeId x = graph[sum].inputs[side];
    const NodeId product = graph[sum].inputs[1 - side];
    if (!graph[product].is(Arithmetic::multiply) || uses[product] != 1) continue;
    const std::vector<NodeId> factors = graph[product].inputs;
    const NodeId gate = factors[factors[0] == x ? 1 : 0];
    const bool is_gate =
        graph[gate].is(Function::sigmoid) || graph[gate].is(Function::hard_sigmoid);
    if ((factors[0] != x && factors[1] != x) || !is_gate || uses[gate] != 1) continue;
    graph[gate].epilogue.shift += 1;
    graph[sum].arithmetic = Arithmetic::multiply;
    graph[sum].inputs = {x, gate};
    return;
  }
}

}  // namespace

void fuse_blocks(Graph& graph) {
  const std::vector<Index> uses = graph.count_uses();
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    if (node.is(Arithmetic::divide)) {
      fuse_layer_norm(graph, node);
    } else if (node.is(Arithmetic::add)) {
      fuse_excitation(graph, id, uses);
    } else if (node.op == Op::matmul && uses[node.inputs[0]] == 1) {
      fuse_attention(graph, node);
    }
  }
  graph.tidy();
}

}  // namespace mortar::fast_cpu
