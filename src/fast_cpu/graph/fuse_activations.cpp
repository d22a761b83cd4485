#include <cmath>
#include <optional>

#include "fast_cpu/graph/passes.hpp"

namespace mortar::fast_cpu {

namespace {

/// `scale * input + shift`
struct Linear {
  NodeId input = unknown;
  float scale = 1;
  float shift = 0;
};

Linear as_is(NodeId id) { return {id}; }

Linear looking_back(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (!node.is(Function::identity)) return as_is(id);
  return {node.inputs[0], node.epilogue.scale, node.epilogue.shift};
}

/// Exporters round constants to as few as six digits.
bool is_near(float value, float wanted) { return std::abs(value - wanted) <= 2e-6F * wanted; }

/// Whether the node is x + 0.044715 x^3.
bool is_gelu_cubic(const Graph& graph, const Node& node, NodeId x) {
  if (!node.is(Arithmetic::add)) return false;
  for (const int side : {0, 1}) {
    const Node& cubic = graph[node.inputs[side]];
    if (node.inputs[1 - side] == x && cubic.is(Function::cube) && cubic.inputs[0] == x &&
        is_near(cubic.epilogue.scale, 0.044715F) && cubic.epilogue.shift == 0) {
      return true;
    }
  }
  return false;
}

/// The activation equal to `x * gate(argument)`, if there is one.
std::optional<Epilogue> gated(const Graph& graph, NodeId x, const Epilogue& gate, Linear argument) {
  const bool is_one_plus = gate.shift == gate.scale && argument.shift == 0;
  if (gate.function == Function::tanh && is_one_plus && is_near(argument.scale, 0.797884561F) &&
      is_gelu_cubic(graph, graph[argument.input], x)) {
    return Epilogue{.function = Function::gelu_tanh, .scale = 2 * gate.scale};
  }
  if (argument.input != x) return {};
  if (gate.function == Function::erf && is_one_plus && is_near(argument.scale, 0.707106781F)) {
    return Epilogue{.function = Function::gelu, .scale = 2 * gate.scale};
  }
  if (gate.shift != 0) return {};
  if (gate.function == Function::sigmoid && argument.shift == 0) {
    return Epilogue{Function::silu, argument.scale, 0, gate.scale};
  }
  if (gate.function == Function::hard_sigmoid) {
    return Epilogue{Function::hard_swish, gate.alpha * argument.scale,
                    gate.alpha * argument.shift + gate.beta, gate.scale};
  }
  const float top = gate.beta;
  if (gate.function == Function::clamp && gate.alpha == 0 && top >= 1e-3F && top <= 1e3F) {
    return Epilogue{Function::hard_swish, argument.scale / top, argument.shift / top,
                    gate.scale * top};
  }
  return {};
}

/// Either factor may have been scaled on its way from x.
bool fuse_product(Graph& graph, NodeId id, NodeId value, NodeId gate_id) {
  const Node& gate = graph[gate_id];
  if (gate.op != Op::unary) return false;
  for (const Linear factor : {as_is(value), looking_back(graph, value)}) {
    for (const Linear argument : {as_is(gate.inputs[0]), looking_back(graph, gate.inputs[0])}) {
      auto epilogue = gated(graph, factor.input, gate.epilogue, argument);
      if (!epilogue || factor.shift != 0) continue;
      epilogue->scale *= factor.scale;
      graph[id].op = Op::unary;
      graph[id].inputs = {factor.input};
      graph[id].epilogue = *epilogue;
      return true;
    }
  }
  return false;
}

}  // namespace

void fuse_activations(Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph[id].is(Arithmetic::multiply)) continue;
    const NodeId left = graph[id].inputs[0];
    const NodeId right = graph[id].inputs[1];
    if (!fuse_product(graph, id, left, right)) fuse_product(graph, id, right, left);
  }
  graph.tidy();
}

}  // namespace mortar::fast_cpu
