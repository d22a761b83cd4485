// The importer's rules for arithmetic.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "fast_cpu/graph/importer.hpp"

namespace mortar::fast_cpu {

Importer::Result Importer::activation(Epilogue epilogue) {
  const Result input = float_operand(0);
  if (!input) return std::nullopt;
  return emit(unary_node(*input, graph_[*input].rank, epilogue));
}

Importer::Result Importer::clip() {
  std::array bounds{current_->get("min", std::numeric_limits<float>::lowest()),
                    current_->get("max", std::numeric_limits<float>::max())};
  for (const Index side : {0, 1}) {
    if (!current_->has_input(1 + side)) continue;
    const auto bound = constant_floats(1 + side);
    if (bound.size() != 1) return std::nullopt;
    bounds[side] = bound[0];
  }
  return activation({Function::clamp, bounds[0], bounds[1]});
}

Importer::Result Importer::power() {
  const Result base = float_operand(0);
  const auto exponent = constant_floats(1);
  if (!base || exponent.size() != 1) return std::nullopt;
  if (constant(1, Type::float32)->rank > graph_[*base].rank) return std::nullopt;
  if (exponent[0] == 2) return activation({Function::square});
  if (exponent[0] == 3) return activation({Function::cube});
  return std::nullopt;
}

Importer::Result Importer::binary(Arithmetic arithmetic) {
  // Before opset 7, broadcasting had other rules.
  if (current_->version < 7 || current_->inputs.size() != 2) return std::nullopt;
  const Result left = operand(0);
  const Result right = operand(1);
  if (!left || !right || graph_[*left].type != graph_[*right].type) return std::nullopt;
  Node node = following(Op::binary, *left);
  node.inputs.push_back(*right);
  node.rank = std::max(node.rank, graph_[*right].rank);
  node.arithmetic = arithmetic;
  return node.is_integer() ? shape_math(std::move(node)) : emit(std::move(node));
}

Importer::Result Importer::batch_norm() {
  const Result input = float_operand(0);
  if (!input || graph_[*input].rank < 2 || current_->version < 7) return std::nullopt;
  if (current_->get<Index>("training_mode", 0) != 0 || current_->get<Index>("spatial", 1) != 1) {
    return std::nullopt;
  }
  const auto gain = constant_floats(1);
  const auto offset = constant_floats(2);
  const auto average = constant_floats(3);
  const auto variance = constant_floats(4);
  const std::size_t channels = gain.size();
  if (channels == 0 || offset.size() != channels || average.size() != channels ||
      variance.size() != channels) {
    return std::nullopt;
  }
  std::vector<float> scales(channels);
  std::vector<float> shifts(channels);
  for (std::size_t c = 0; c < channels; ++c) {
    scales[c] = gain[c] / std::sqrt(variance[c] + current_->get("epsilon", 1e-5F));
    shifts[c] = offset[c] - average[c] * scales[c];
  }
  Dims dims(graph_[*input].rank - 1, 1);
  dims[0] = std::ssize(gain);
  Node scaled = following(Op::binary, *input);
  scaled.arithmetic = Arithmetic::multiply;
  scaled.inputs.push_back(graph_.add(float_constant(dims, std::move(scales))));
  Node shifted = following(Op::binary, emit(std::move(scaled)));
  shifted.inputs.push_back(graph_.add(float_constant(dims, std::move(shifts))));
  return emit(std::move(shifted));
}

Importer::Result Importer::matmul() {
  const Result left = float_operand(0);
  if (!left || graph_[*left].rank < 2) return std::nullopt;
  if (const SourceValue* matrix = constant(1, Type::float32); matrix && matrix->rank == 2) {
    if (element_count(matrix->dims) == 0) return std::nullopt;
    Node node = following(Op::linear, *left);
    node.weights = {.data = constant_floats(1).data(),
                    .outputs = matrix->dims[1],
                    .inputs = matrix->dims[0],
                    .inputs_first = true,
                    .bias = std::vector<float>(matrix->dims[1])};
    return emit(std::move(node));
  }
  const Result right = float_operand(1);
  if (!right || graph_[*right].rank < 2) return std::nullopt;
  Node node = following(Op::matmul, *left);
  node.inputs.push_back(*right);
  node.rank = std::max(node.rank, graph_[*right].rank);
  return emit(std::move(node));
}

Importer::Result Importer::gemm() {
  const Result input = float_operand(0);
  const SourceValue* matrix = constant(1, Type::float32);
  if (!input || graph_[*input].rank != 2 || current_->get<Index>("transA", 0) != 0 ||
      matrix == nullptr || matrix->rank != 2 || element_count(matrix->dims) == 0) {
    return std::nullopt;
  }
  Node node = following(Op::linear, *input);
  Weights& weights = node.weights;
  weights.data = constant_floats(1).data();
  weights.inputs_first = current_->get<Index>("transB", 0) == 0;
  weights.outputs = matrix->dims[weights.inputs_first ? 1 : 0];
  weights.inputs = matrix->dims[weights.inputs_first ? 0 : 1];
  if (!read_bias(weights)) return std::nullopt;
  for (float& bias : weights.bias) bias *= current_->get("beta", 1.0F);
  if (const float alpha = current_->get("alpha", 1.0F); alpha != 1) {
    weights.scales.assign(weights.outputs, alpha);
  }
  return emit(std::move(node));
}

Importer::Result Importer::mean() {
  const Result input = float_operand(0);
  auto axes = integer_list("axes", 1);
  if (!input || !axes || axes->empty() || !normalise_axes(*axes, graph_[*input].rank)) {
    return std::nullopt;
  }
  std::ranges::sort(*axes);
  if (axes->back() - axes->front() + 1 != std::ssize(*axes)) return std::nullopt;
  Node node = following(Op::mean, *input);
  node.axes = *axes;
  const NodeId kept = emit(std::move(node));
  if (current_->get<Index>("keepdims", 1) != 0) return kept;
  Node squeezed = following(Op::squeeze, kept);
  squeezed.rank -= std::ssize(*axes);
  squeezed.axes = *axes;
  return emit(std::move(squeezed));
}

Importer::Result Importer::softmax() {
  const Result input = float_operand(0);
  if (!input) return std::nullopt;
  // Before opset 13, every axis from this one on counted as a single axis.
  const bool flattens = current_->version < 13;
  Node node = following(Op::softmax, *input);
  node.axes = {current_->get<Index>("axis", flattens ? 1 : -1)};
  if (!normalise_axes(node.axes, node.rank)) return std::nullopt;
  if (flattens && node.axes[0] != node.rank - 1) return std::nullopt;
  return emit(std::move(node));
}

Importer::Result Importer::layer_norm() {
  const Result input = float_operand(0);
  const auto scales = constant_floats(1);
  if (!input || scales.empty() || constant(1, Type::float32)->rank != 1) return std::nullopt;
  Node node = following(Op::layer_norm, *input);
  Dims axes{current_->get<Index>("axis", -1)};
  if (!normalise_axes(axes, node.rank) || axes[0] != node.rank - 1) return std::nullopt;
  node.epsilon = current_->get("epsilon", 1e-5F);
  node.weights = {.outputs = std::ssize(scales), .scales = {scales.begin(), scales.end()}};
  if (scales.size() == 1 || !read_bias(node.weights)) return std::nullopt;
  return emit(std::move(node));
}

}  // namespace mortar::fast_cpu
