#include "fast_cpu/graph/passes.hpp"
#include "fast_cpu/ops/conv.hpp"
#include "fast_cpu/ops/matmul.hpp"
#include "fast_cpu/ops/quantise.hpp"

namespace mortar::fast_cpu {

namespace {

/// Whether the weights are bytes with at most one scale for each output.
bool has_bytes(const Weights& weights) {
  const auto& quantised = weights.constant->quantised;
  return quantised != nullptr && quantised->integers->type != Type::int32 &&
         (quantised->is_uniform() || quantised->axis == (weights.inputs_first ? 1 : 0));
}

}  // namespace

void fuse_quantised(Graph& graph) {
  for (Node& node : graph.nodes) {
    auto* layer = node.as<Weighted>();
    if (layer == nullptr || layer->method != nullptr || !has_bytes(layer->weights)) continue;
    const auto* conv = node.as<Conv>();
    const bool is_matrix = node.as<Linear>() != nullptr;
    const auto input = graph.match<Dequantise>(node.inputs[0]);
    if (input && !input->axis && (is_matrix || (conv != nullptr && !conv->is_depthwise()))) {
      layer->method = integer_method();
      node.inputs = {input.inputs[0], input.inputs[2], input.inputs[1]};
    } else if (is_matrix) {
      layer->method = expanding_method();
    }
  }
  graph.tidy();
}

}  // namespace mortar::fast_cpu
