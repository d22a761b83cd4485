#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "fast_cpu/graph/passes.hpp"
#include "fast_cpu/ops/activation.hpp"
#include "fast_cpu/ops/arithmetic.hpp"
#include "fast_cpu/ops/conv.hpp"
#include "fast_cpu/ops/normalise.hpp"
#include "fast_cpu/ops/rearrangement.hpp"
#include "fast_cpu/steps/elementwise.hpp"

namespace mortar::fast_cpu {

namespace {

/// Arithmetic between a tensor and a float constant.
struct WithConstant {
  Arithmetic arithmetic;
  ValueId input;
  const Constant& constant;
  bool constant_first;
};

std::optional<WithConstant> with_constant(const Graph& graph, const Node& node) {
  const auto* binary = node.as<Binary>();
  for (Index side = 1; binary != nullptr && side >= 0; --side) {
    const auto& constant = graph.values[node.inputs[side]].constant;
    if (constant != nullptr && constant->type == Type::float32) {
      return WithConstant{binary->arithmetic, node.inputs[1 - side], *constant, side == 0};
    }
  }
  return std::nullopt;
}

/// A scale and a shift for each of a layer's outputs, or one for all.
struct Affine {
  std::vector<Epilogue> terms;
  Index least_rank = 0;
};

/// What the node does to `input`, which the layer makes, if the layer's weights can do that.
std::optional<Affine> as_affine(const Graph& graph, const Node& node, ValueId input,
                                const Weighted& layer) {
  if (const auto* activation = node.as<Activation>();
      activation && activation->is(Function::identity)) {
    return Affine{{activation->epilogue}, activation->least_rank};
  }
  Affine affine;
  if (node.as<BatchNorm>() != nullptr && layer.output_axis == 1) {
    const std::vector<float> shifts = graph.values[node.inputs[2]].constant->floats();
    for (const float scale : graph.values[node.inputs[1]].constant->floats()) {
      affine.terms.push_back({.scale = scale, .shift = shifts[affine.terms.size()]});
    }
  } else if (const auto found = with_constant(graph, node); found && found->input == input) {
    const Dims dims = with_rank(found->constant.dims, layer.least_rank);
    affine.least_rank = std::ssize(dims);
    if (dims.end()[layer.output_axis - layer.least_rank] != element_count(dims))
      return std::nullopt;
    for (const float number : found->constant.floats()) {
      const auto term = as_epilogue(found->arithmetic, number, found->constant_first);
      if (!term) return std::nullopt;
      affine.terms.push_back(*term);
    }
  }
  return std::ssize(affine.terms) == layer.weights.outputs ? std::optional(affine) : std::nullopt;
}

bool absorb(Weights& weights, const std::vector<Epilogue>& terms) {
  // As a bias, a shift this large would swamp the sum's terms one by one.
  const auto is_moderate = [](const Epilogue& term) {
    return std::abs(term.shift) <= 1e4F && std::isfinite(term.scale);
  };
  if (!std::ranges::all_of(terms, is_moderate)) return false;
  if (std::ranges::any_of(terms, [](const Epilogue& term) { return term.scale != 1; })) {
    weights.scales.resize(weights.outputs, 1);
  }
  for (Index output = 0; output < weights.outputs; ++output) {
    const Epilogue& term = terms[terms.size() == 1 ? 0 : output];
    if (!weights.scales.empty()) weights.scales[output] *= term.scale;
    weights.bias[output] = weights.bias[output] * term.scale + term.shift;
  }
  return true;
}

/// Puts the producer of `value` in the place of its only reader.
void replace_reader(Graph& graph, Node& reader, ValueId value) {
  const Node& producer = graph.nodes[graph.values[value].producer];
  reader = {producer.op, producer.inputs, reader.outputs, producer.origin, producer.name};
}

/// A node that reads only a value's shape would still need the node that makes it.
std::vector<Index> count_readers(const Graph& graph) {
  std::vector<Index> readers(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != unknown) ++readers[input];
    }
  }
  for (const ValueId output : graph.outputs) ++readers[output];
  return readers;
}

/// Marks the arithmetic whose rounding would be amplified, in the part or by whatever follows it.
void mark_exact_arithmetic(Graph& graph) {
  std::vector<bool> is_exact = graph.find_planned_contents();
  for (const ValueId output : graph.outputs) is_exact[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool has_exact_result =
        std::ranges::any_of(node->outputs, [&](ValueId id) { return is_exact[id]; });
    if (auto* binary = node->as<Binary>()) {
      binary->is_exact = has_exact_result && graph.values[node->outputs[0]].type == Type::float32;
    }
    for (Index at = 0; at < std::ssize(node->inputs); ++at) {
      if (node->inputs[at] == unknown || node->op->needs(at) == Need::shape) continue;
      const Rounding rounding = node->op->rounding(at);
      if (rounding == Rounding::amplified ||
          (rounding == Rounding::passed_on && has_exact_result)) {
        is_exact[node->inputs[at]] = true;
      }
    }
  }
}

/// Whether arithmetic with one number rounds as written, even if it is merged with what is before.
bool stays_exact(const Graph& graph, const WithConstant& found, float number) {
  const bool scales =
      found.arithmetic == Arithmetic::multiply || found.arithmetic == Arithmetic::divide;
  if (int exponent = 0; scales && std::abs(std::frexp(number, &exponent)) == 0.5F) return true;
  const auto before = graph.match<Activation>(found.input);
  return found.arithmetic != Arithmetic::divide && !graph.match<Rearrangement>(found.input) &&
         !(before && before->epilogue.rescales());
}

}  // namespace

void fold_scalars(Graph& graph) {
  mark_exact_arithmetic(graph);
  const std::vector<Index> readers = count_readers(graph);
  for (Node& node : graph.nodes) {
    const auto found = with_constant(graph, node);
    if (found && found->constant.count() == 1) {
      const float number = found->constant.floats()[0];
      if (node.as<Binary>()->is_exact && !stays_exact(graph, *found, number)) continue;
      auto epilogue = as_epilogue(found->arithmetic, number, found->constant_first);
      if (found->arithmetic == Arithmetic::divide && found->constant_first && number == 1) {
        epilogue = {Function::reciprocal};
      }
      if (!epilogue) continue;
      node.op = std::make_shared<Activation>(*epilogue, std::ssize(found->constant.dims));
      node.inputs = {found->input};
    }
    const auto* activation = node.as<Activation>();
    if (activation == nullptr || !activation->is(Function::identity)) continue;
    const auto before = graph.match<Activation>(node.inputs[0]);
    if (before && readers[node.inputs[0]] == 1 && append(before->epilogue, activation->epilogue)) {
      before->least_rank = std::max(before->least_rank, activation->least_rank);
      replace_reader(graph, node, node.inputs[0]);
    }
  }
  graph.tidy();
}

void fold_into_weights(Graph& graph) {
  const std::vector<Index> readers = count_readers(graph);
  for (Node& node : graph.nodes) {
    for (const ValueId input : Values(node.inputs)) {
      const auto layer = graph.match<Weighted>(input);
      if (!layer || readers[input] != 1) continue;
      const auto affine = as_affine(graph, node, input, *layer.op);
      if (!affine || !absorb(layer->weights, affine->terms)) continue;
      if (affine->least_rank <= layer->least_rank) {
        replace_reader(graph, node, input);
      } else {
        node.op = std::make_shared<Activation>(Epilogue(), affine->least_rank);
        node.inputs = {input};
      }
      break;
    }
  }
  graph.tidy();
}

void pool_before_widening(Graph& graph) {
  for (NodeId id = 0, count = std::ssize(graph.nodes); id < count; ++id) {
    const auto* mean = graph.nodes[id].as<Reduce>();
    if (mean == nullptr || !mean->averages || !mean->keeps_axes) continue;
    const ValueId wide = graph.nodes[id].inputs[0];
    const auto conv = graph.match<Conv>(wide);
    const bool is_global = mean->axes == Axes::from(2) || mean->axes == Axes{{2, 3}};
    if (!conv || !is_global || conv->windows.axes != 2 || !conv->is_pointwise() ||
        conv->weights.inputs > conv->weights.outputs) {
      continue;
    }
    Node pooling = graph.nodes[id];
    pooling.inputs = conv.inputs;
    pooling.outputs = {};
    const Values pooled = graph.add_node(std::move(pooling), {Type::float32});
    Node& node = graph.nodes[id];
    replace_reader(graph, node, wide);
    node.op = std::make_shared<Conv>(*conv.op);
    node.as<Conv>()->method = nullptr;
    node.inputs = pooled;
  }
  graph.tidy();
}

}  // namespace mortar::fast_cpu
