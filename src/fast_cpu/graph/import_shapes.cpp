// The importer's rules for operators that rearrange tensors or calculate with their shapes.

#include <algorithm>
#include <limits>
#include <utility>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/graph/shape_math.hpp"

namespace mortar::fast_cpu {

Importer::Result Importer::shape_math(Node node) {
  if (node.rank > 1) return std::nullopt;
  // A trial with stand-in values shows how long the result is.
  std::vector<Dims> operands;
  for (const NodeId input : node.inputs) {
    const Node& operand = graph_[input];
    operands.push_back(operand.op == Op::constant ? operand.integers
                                                  : Dims(operand.integers.size(), 1));
  }
  try {
    node.integers = calculate_integers(node, operands);
  } catch (const ShapeError&) {
    return std::nullopt;
  }
  if (std::ssize(node.integers) > max_rank) return std::nullopt;
  return emit(std::move(node));
}

Importer::Result Importer::transpose() {
  const Result input = float_operand(0);
  if (!input) return std::nullopt;
  Node node = following(Op::transpose, *input);
  const Dims forward = identity_order(node.rank);
  node.axes = current_->get("perm", Dims(forward.rbegin(), forward.rend()));
  if (!std::ranges::is_permutation(node.axes, forward)) return std::nullopt;
  return emit(std::move(node));
}

Importer::Result Importer::reshape() {
  const Result input = float_operand(0);
  const Result target = operand(1);
  if (!input || !target || !graph_[*target].is_integer() || graph_[*target].rank != 1) {
    return std::nullopt;
  }
  Node node = following(Op::reshape, *input);
  node.inputs.push_back(*target);
  node.rank = std::ssize(graph_[*target].integers);
  node.allows_zero = current_->get<Index>("allowzero", 0) != 0;
  return emit(std::move(node));
}

Importer::Result Importer::flatten() {
  const Result input = float_operand(0);
  if (!input) return std::nullopt;
  Node node = following(Op::flatten, *input);
  const auto axis = current_->get<Index>("axis", 1);
  if (axis < -node.rank || axis > node.rank) return std::nullopt;
  node.axes = {axis < 0 ? axis + node.rank : axis};
  node.rank = 2;
  return emit(std::move(node));
}

Importer::Result Importer::squeeze(Op op) {
  const Result input = operand(0);
  const auto axes = integer_list("axes", 1);
  if (!input || !axes || axes->empty()) return std::nullopt;
  Node node = following(op, *input);
  node.axes = *axes;
  if (op == Op::unsqueeze) node.rank += std::ssize(node.axes);
  if (node.rank > max_rank || !normalise_axes(node.axes, node.rank)) return std::nullopt;
  if (op == Op::squeeze) node.rank -= std::ssize(node.axes);
  return node.is_integer() ? shape_math(std::move(node)) : emit(std::move(node));
}

Importer::Result Importer::concat() {
  const Result first = operand(0);
  if (!first) return std::nullopt;
  Node node = following(Op::concat, *first);
  for (Index position = 1; position < std::ssize(current_->inputs); ++position) {
    const Result input = operand(position);
    if (!input || graph_[*input].rank != node.rank || graph_[*input].type != node.type) {
      return std::nullopt;
    }
    node.inputs.push_back(*input);
  }
  node.axes = {current_->get<Index>("axis", 1)};
  if (!normalise_axes(node.axes, node.rank)) return std::nullopt;
  return node.is_integer() ? shape_math(std::move(node)) : emit(std::move(node));
}

Importer::Result Importer::slice() {
  const Result input = operand(0);
  if (!input) return std::nullopt;
  Node node = following(Op::slice, *input);
  for (const auto& [attribute, position] : {std::pair{"starts", 1}, std::pair{"ends", 2}}) {
    const auto fixed = integer_list(attribute, position);
    // The length of a list of integers has to be known now.
    if (!fixed && node.is_integer()) return std::nullopt;
    const Result bound = fixed ? graph_.add(integer_constant(*fixed)) : operand(position);
    if (!bound || !graph_[*bound].is_integer() || graph_[*bound].rank != 1) return std::nullopt;
    node.inputs.push_back(*bound);
  }
  const std::size_t count = graph_[node.inputs[1]].integers.size();
  const auto axes = integer_list("axes", 3);
  const auto steps = integer_list("steps", 4);
  if ((!axes && current_->has_input(3)) || (!steps && current_->has_input(4))) return std::nullopt;
  node.axes = axes.value_or(identity_order(count));
  node.steps = steps.value_or(Dims(count, 1));
  const auto is_usable = [](Index step) { return step > 0 && step <= 1 << 16; };
  if (graph_[node.inputs[2]].integers.size() != count || node.axes.size() != count ||
      node.steps.size() != count || !std::ranges::all_of(node.steps, is_usable) || node.rank == 0 ||
      !normalise_axes(node.axes, node.rank)) {
    return std::nullopt;
  }
  return node.is_integer() ? shape_math(std::move(node)) : emit(std::move(node));
}

Importer::Result Importer::split() {
  const Result input = float_operand(0);
  const auto sizes = integer_list("split", 1);
  if (!input || (!sizes && current_->has_input(1))) return std::nullopt;
  const std::vector<Index>& outputs = current_->outputs;
  Node node = following(Op::split, *input);
  node.axes = {current_->get<Index>("axis", 0)};
  node.sizes = sizes.value_or(Dims(outputs.size(), unknown));
  if (!normalise_axes(node.axes, node.rank) || node.sizes.size() != outputs.size() ||
      (sizes && std::ranges::min(*sizes) < 0)) {
    return std::nullopt;
  }
  for (; node.piece < std::ssize(outputs); ++node.piece) {
    if (outputs[node.piece] != unknown) nodes_by_value_[outputs[node.piece]] = emit(node);
  }
  return nodes_by_value_[outputs[0]];
}

Importer::Result Importer::gather() {
  if (constant(0, Type::float32) != nullptr) return std::nullopt;
  const Result input = operand(0);
  const Result indices = operand(1);
  if (!input || !indices || graph_[*indices].op != Op::constant || !graph_[*indices].is_integer()) {
    return std::nullopt;
  }
  Node node = following(Op::gather, *input);
  node.axes = {current_->get<Index>("axis", 0)};
  if (!normalise_axes(node.axes, node.rank)) return std::nullopt;
  if (node.is_integer()) {
    node.inputs.push_back(*indices);
    node.rank = graph_[*indices].rank;
    return shape_math(std::move(node));
  }

  // One index takes a slice of a tensor, as exporters do to part queries, keys and values.
  if (graph_[*indices].rank != 0) return std::nullopt;
  constexpr Index far_end = std::numeric_limits<Index>::max();
  const Index index = graph_[*indices].integers[0];
  const Dims axes = node.axes;
  node.op = Op::slice;
  node.steps = {1};
  node.inputs.push_back(graph_.add(integer_constant({index})));
  node.inputs.push_back(
      graph_.add(integer_constant({index == -1 || index == far_end ? far_end : index + 1})));
  Node squeezed = following(Op::squeeze, emit(std::move(node)));
  squeezed.axes = axes;
  --squeezed.rank;
  return emit(std::move(squeezed));
}

Importer::Result Importer::shape() {
  const Result input = float_operand(0);
  if (!input) return std::nullopt;
  const Index rank = graph_[*input].rank;
  const Range wanted =
      clamp_slice(current_->get<Index>("start", 0), current_->get("end", rank), rank);
  Node node{.op = Op::shape, .inputs = {*input}, .rank = 1, .type = Type::int64};
  for (Index axis = wanted.begin; axis < wanted.end; ++axis) node.axes.push_back(axis);
  node.integers = node.axes;
  return emit(std::move(node));
}

Importer::Result Importer::cast() {
  constexpr Index onnx_int32 = 6;
  constexpr Index onnx_int64 = 7;
  const Result input = operand(0);
  const auto target = current_->get<Index>("to", 0);
  if (!input || !graph_[*input].is_integer() || (target != onnx_int32 && target != onnx_int64)) {
    return std::nullopt;
  }
  Node node = following(Op::cast, *input);
  node.type = target == onnx_int32 ? Type::int32 : Type::int64;
  return shape_math(std::move(node));
}

}  // namespace mortar::fast_cpu
