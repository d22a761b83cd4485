#include "fast_cpu/plan/plan.hpp"

#include "fast_cpu/graph/shape_math.hpp"
#include "fast_cpu/steps/steps.hpp"

namespace mortar::fast_cpu {

namespace {

/// The shape of a node that leaves every element where it is in memory.
std::optional<Dims> shape_in_place(const Node& node, const std::vector<Dims>& operands) {
  switch (node.op) {
    case Op::reshape:
    case Op::flatten:
    case Op::squeeze:
    case Op::unsqueeze: return reshaped(node, operands);
    case Op::transpose: {
      Dims long_axes = node.axes;
      std::erase_if(long_axes, [&](Index axis) { return operands[0][axis] == 1; });
      if (std::ranges::is_sorted(long_axes)) return permuted(operands[0], node.axes);
      return std::nullopt;
    }
    default: return std::nullopt;
  }
}

void bind_node(Plan& plan, const Program& program, NodeId id, const std::vector<Dims>& operands) {
  const Graph& graph = program.graph();
  const Node& node = graph[id];
  Tensor& tensor = plan.tensors[id];
  if (node.op == Op::constant) {
    tensor.dims = node.is_integer() ? node.integers : node.dims;
    tensor.place = Place::constant;
    tensor.position = id;
  } else if (node.is_integer()) {
    tensor.dims = calculate_integers(node, operands);
  } else if (auto dims = shape_in_place(node, operands)) {
    tensor.dims = std::move(*dims);
    tensor.storage = plan.tensors[node.inputs[0]].storage;
  } else {
    tensor.step = bind({node, program.weights(id), program.kernels(), operands});
    tensor.dims = tensor.step->dims;
    tensor.inputs = node.inputs;
    std::erase_if(tensor.inputs, [&](NodeId input) { return graph[input].is_integer(); });
  }
}

bool absorbs(Step& producer, const Node& binary, const Dims& operand) {
  const Dims& dims = producer.dims;
  if (binary.is(Arithmetic::add)) return operand == dims && producer.absorb_sum(binary.epilogue);
  return binary.is(Arithmetic::multiply) && binary.epilogue.does_nothing() && dims.size() == 4 &&
         operand == Dims{dims[0], 1, 1, dims[3]} && producer.absorb_gate();
}

/// Lets a producer add its residual or multiply by its gate. Only now is it known how they
/// broadcast.
void fuse_into_producer(Plan& plan, const Node& binary, NodeId id, const std::vector<Index>& uses) {
  Tensor& result = plan.tensors[id];
  // The later operand first, so that no result has to wait longer than it would have.
  const auto [early, late] = std::minmax(binary.inputs[0], binary.inputs[1]);
  for (const auto& [source, other] : {std::pair(late, early), std::pair(early, late)}) {
    Tensor& producer = plan.tensors[source];
    if (producer.step != nullptr && uses[source] == 1 &&
        absorbs(*producer.step, binary, plan.tensors[other].dims)) {
      result.step = std::move(producer.step);
      result.inputs = std::move(producer.inputs);
      result.inputs.push_back(other);
      return;
    }
  }
}

void bind_input(Tensor& tensor, const Node& node, Index position, const Dims& given) {
  const Index expected = node.is_integer() ? std::ssize(node.integers) : node.rank;
  if (std::ssize(given) != expected) {
    throw ShapeError('"' + node.name + "\" should have " + std::to_string(expected) +
                     (node.is_integer() ? " values" : " axes") + ", but is " + to_string(given) +
                     "; if the model declares it wrongly, use the stock CPU provider");
  }
  tensor.dims = given;
  tensor.place = Place::input;
  tensor.position = position;
}

}  // namespace

Plan make_plan(const Program& program, const std::vector<Dims>& inputs, const StageLimits& limits) {
  const Graph& graph = program.graph();
  const std::vector<Index> uses = graph.count_uses();
  Plan plan{.inputs = inputs, .tensors = std::vector<Tensor>(graph.nodes.size())};
  for (Index position = 0; position < std::ssize(inputs); ++position) {
    const NodeId id = graph.inputs[position];
    if (uses[id] > 0) bind_input(plan.tensors[id], graph[id], position, inputs[position]);
  }
  std::vector<Dims> operands;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    Tensor& tensor = plan.tensors[id];
    tensor.storage = id;
    operands.resize(node.inputs.size());
    for (std::size_t at = 0; at < operands.size(); ++at) {
      operands[at] = plan.tensors[node.inputs[at]].dims;
    }
    try {
      if (node.op != Op::input) bind_node(plan, program, id, operands);
    } catch (const ShapeError& error) {
      throw ShapeError(node.name + ": " + error.what());
    }
    if (node.is_integer()) continue;
    if (node.op == Op::binary) fuse_into_producer(plan, node, id, uses);
    tensor.row_size = row_size(tensor.dims);
    tensor.capacity = std::max<Index>(row_count(tensor.dims), 1);
  }
  form_stages(plan, graph.outputs, limits);
  place_tensors(plan, graph.outputs);
  return plan;
}

}  // namespace mortar::fast_cpu
