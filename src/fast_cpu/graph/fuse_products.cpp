#include "fast_cpu/graph/matcher.hpp"
#include "fast_cpu/graph/passes.hpp"
#include "fast_cpu/graph/precision.hpp"
#include "fast_cpu/ops/matmul.hpp"

namespace mortar::fast_cpu {

namespace {

/// The two factors of a product, or else the value alone.
Values factors_of(Graph& graph, ValueId value) {
  Matcher matcher(graph);
  if (const auto product = matcher.binary(value, Arithmetic::multiply)) return product.inputs;
  const auto scaling = matcher.activation(value, Function::identity);
  if (!scaling || scaling->epilogue.shift != 0) return {value};
  const Dims single(scaling->least_rank, 1);
  return {scaling.inputs[0], graph.add_constant(float_constant(single, {scaling->epilogue.scale}))};
}

}  // namespace

void fuse_products(Graph& graph) {
  const std::vector<Index> uses = graph.count_uses();
  for (Node& node : graph.nodes) {
    if (node.as<MatMul>() == nullptr) continue;
    const ValueId right = node.inputs[1];
    node.inputs.pop_back();
    for (const ValueId factor : uses[right] == 1 ? factors_of(graph, right) : Values{right}) {
      const auto change = graph.match<ChangeOfPrecision>(factor);
      const bool widens = change && change->target == Type::float32;
      node.inputs.push_back(widens ? change.inputs[0] : factor);
    }
  }
  graph.tidy();
}

}  // namespace mortar::fast_cpu
