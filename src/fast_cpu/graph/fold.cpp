#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "fast_cpu/graph/passes.hpp"

namespace mortar::fast_cpu {

namespace {

/// `x * scales + shifts`, with one value for all channels or one for each.
struct Affine {
  NodeId input = unknown;
  std::vector<float> scales{1};
  std::vector<float> shifts{0};
  Dims dims;  ///< of the constant
};

bool is_finite(float value) { return std::isfinite(value); }

/// Arithmetic between a tensor and a finite constant that does not raise its rank.
std::optional<Affine> as_affine(const Graph& graph, const Node& node) {
  if (node.is(Function::identity)) {
    return Affine{node.inputs[0], {node.epilogue.scale}, {node.epilogue.shift}};
  }
  if (node.op != Op::binary || node.is_integer() || !node.epilogue.does_nothing()) return {};
  const bool constant_first = graph[node.inputs[0]].op == Op::constant;
  const Node& constant = graph[node.inputs[constant_first ? 0 : 1]];
  Affine affine{.input = node.inputs[constant_first ? 1 : 0], .dims = constant.dims};
  if (constant.op != Op::constant || constant.rank > graph[affine.input].rank ||
      constant.floats.empty() ||
      std::ssize(constant.floats) != std::ranges::max(with_rank(constant.dims, 1))) {
    return {};
  }
  std::vector<float> values(constant.floats.begin(), constant.floats.end());
  if (node.is(Arithmetic::divide) && !constant_first) {
    for (float& value : values) value = 1 / value;
    if (!std::ranges::all_of(values, [](float value) { return std::isnormal(value); })) return {};
  } else if (node.is(Arithmetic::subtract) && constant_first) {
    affine.scales = {-1};
  } else if (node.is(Arithmetic::subtract)) {
    for (float& value : values) value = -value;
  } else if (!node.is(Arithmetic::add) && !node.is(Arithmetic::multiply)) {
    return {};
  }
  if (!std::ranges::all_of(values, is_finite)) return {};
  const bool scales = node.is(Arithmetic::multiply) || node.is(Arithmetic::divide);
  (scales ? affine.scales : affine.shifts) = std::move(values);
  return affine;
}

/// Makes `first` do `second` as well, if one epilogue can hold both.
bool append(Epilogue& first, const Epilogue& second) {
  if (first.does_nothing()) {
    first = second;
    return true;
  }
  const float scale = first.scale * second.scale;
  const float shift = first.shift * second.scale + second.shift;
  if (!second.is_linear() || !std::isnormal(scale) || !is_finite(shift)) return false;
  // A large shift may cancel the input, or round it on purpose, before the next step.
  if (std::abs(first.shift * second.scale) > 64) return false;
  first.scale = scale;
  first.shift = shift;
  return true;
}

/// Whether the node's weights can take over `affine`.
bool absorbs(const Node& node, const Affine& affine) {
  const bool is_image = node.op == Op::conv || node.op == Op::conv_transpose;
  if (!is_image && node.op != Op::linear && node.op != Op::layer_norm) return false;
  if (!node.epilogue.does_nothing()) return false;
  // As a bias, a shift this large would swamp the sum's terms one by one.
  if (std::ranges::any_of(affine.shifts, [](float shift) { return std::abs(shift) > 1e4F; }))
    return false;
  const Index count = element_count(affine.dims);
  if (count == 1) return node.weights.outputs > 0;
  const Index channels = with_rank(affine.dims, node.rank)[is_image ? 1 : node.rank - 1];
  // A bare layer normalisation does not know its width yet.
  return channels == count && (node.weights.outputs == count || node.weights.outputs == 0);
}

void absorb(Weights& weights, const Affine& affine) {
  if (weights.outputs == 0) weights.outputs = element_count(affine.dims);
  weights.bias.resize(weights.outputs, 0);
  if (affine.scales != std::vector<float>{1}) weights.scales.resize(weights.outputs, 1);
  for (Index output = 0; output < weights.outputs; ++output) {
    const float scale = affine.scales[affine.scales.size() == 1 ? 0 : output];
    const float shift = affine.shifts[affine.shifts.size() == 1 ? 0 : output];
    if (!weights.scales.empty()) weights.scales[output] *= scale;
    weights.bias[output] = weights.bias[output] * scale + shift;
  }
}

/// Puts the producer in its only reader's place.
void replace_reader(Graph& graph, NodeId reader, NodeId producer) {
  graph[reader] = std::move(graph[producer]);
}

bool is_plain_pointwise(const Node& node) {
  return node.op == Op::conv && node.weights.groups == 1 && node.windows[0].is_pointwise() &&
         node.windows[1].is_pointwise() && node.epilogue.does_nothing();
}

}  // namespace

void fold_scalars(Graph& graph) {
  const std::vector<Index> uses = graph.count_uses();
  for (NodeId id = 0; id < graph.size(); ++id) {
    const auto affine = as_affine(graph, graph[id]);
    if (!affine || element_count(affine->dims) != 1) continue;
    const Epilogue epilogue{.scale = affine->scales[0], .shift = affine->shifts[0]};
    Node& producer = graph[affine->input];
    if (producer.op == Op::unary && uses[affine->input] == 1 &&
        append(producer.epilogue, epilogue)) {
      replace_reader(graph, id, affine->input);
    } else {
      graph[id].op = Op::unary;
      graph[id].inputs = {affine->input};
      graph[id].epilogue = epilogue;
    }
  }
  graph.tidy();
}

void fold_into_producers(Graph& graph) {
  const std::vector<Index> uses = graph.count_uses();
  for (NodeId id = 0; id < graph.size(); ++id) {
    const auto affine = as_affine(graph, graph[id]);
    if (affine && uses[affine->input] == 1 && absorbs(graph[affine->input], *affine)) {
      absorb(graph[affine->input].weights, *affine);
      replace_reader(graph, id, affine->input);
    } else if (graph[id].op == Op::unary) {
      const NodeId producer = graph[id].inputs[0];
      if (uses[producer] == 1 && graph[producer].has_epilogue() &&
          append(graph[producer].epilogue, graph[id].epilogue)) {
        replace_reader(graph, id, producer);
      }
    }
  }
  graph.tidy();
}

void pool_before_widening(Graph& graph) {
  for (NodeId id = 0, count = graph.size(); id < count; ++id) {
    if (graph[id].op != Op::mean || graph[id].axes != Dims{2, 3}) continue;
    const Node& producer = graph[graph[id].inputs[0]];
    if (!is_plain_pointwise(producer) || producer.weights.inputs > producer.weights.outputs) {
      continue;
    }
    Node conv = producer;
    Node mean = graph[id];
    mean.inputs = conv.inputs;
    conv.inputs = {graph.add(std::move(mean))};
    graph[id] = std::move(conv);
  }
  graph.tidy();
}

}  // namespace mortar::fast_cpu
