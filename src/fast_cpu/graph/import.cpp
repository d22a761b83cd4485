// The importer's bookkeeping, and its table of operators.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "fast_cpu/graph/importer.hpp"

namespace mortar::fast_cpu {

namespace {

/// An operator that a later opset redefines may mean something else.
constexpr int newest_known_opset = 26;
constexpr float infinity = std::numeric_limits<float>::infinity();

Dims read_integers(const SourceValue& value) {
  const Index count = element_count(value.dims);
  if (count == 0) return {};
  if (value.type == Type::int32) {
    const auto* first = static_cast<const std::int32_t*>(value.read());
    return {first, first + count};
  }
  const auto* first = static_cast<const std::int64_t*>(value.read());
  return {first, first + count};
}

std::span<const float> read_floats(const SourceValue& value) {
  const std::size_t count = element_count(value.dims);
  return {count > 0 ? static_cast<const float*>(value.read()) : nullptr, count};
}

bool is_short_list(const SourceValue& value) {
  if (value.type != Type::int64 && value.type != Type::int32) return false;
  return value.rank == 0 || (value.rank == 1 && Range{0, max_rank + 1}.contains(value.dims[0]));
}

std::optional<Epilogue> activation_of(const SourceNode& node) {
  const std::string& op = node.op;
  if (op == "Identity") return Epilogue{};
  if (op == "Neg") return Epilogue{.scale = -1};
  if (op == "Relu") return Epilogue{Function::clamp, 0, infinity};
  if (op == "LeakyRelu") return Epilogue{Function::leaky_relu, node.get("alpha", 0.01F)};
  if (op == "HardSwish") return Epilogue{Function::hard_swish, 1.0F / 6, 0.5F};
  if (op == "HardSigmoid") {
    return Epilogue{Function::hard_sigmoid, node.get("alpha", 0.2F), node.get("beta", 0.5F)};
  }
  if (op == "Sigmoid") return Epilogue{Function::sigmoid};
  if (op == "Swish") return Epilogue{Function::silu, node.get("alpha", 1.0F)};
  if (op == "Tanh") return Epilogue{Function::tanh};
  if (op == "Erf") return Epilogue{Function::erf};
  if (op == "Exp") return Epilogue{Function::exp};
  if (op == "Sqrt") return Epilogue{Function::sqrt};
  if (op == "Abs") return Epilogue{Function::abs};
  if (op == "Gelu") {
    const bool uses_tanh = node.get<std::string>("approximate", "none") == "tanh";
    return Epilogue{uses_tanh ? Function::gelu_tanh : Function::gelu};
  }
  return std::nullopt;
}

std::optional<Arithmetic> arithmetic_of(const std::string& op) {
  if (op == "Add" || op == "Sum") return Arithmetic::add;
  if (op == "Sub") return Arithmetic::subtract;
  if (op == "Mul") return Arithmetic::multiply;
  if (op == "Div") return Arithmetic::divide;
  if (op == "Min") return Arithmetic::minimum;
  if (op == "Max") return Arithmetic::maximum;
  if (op == "PRelu") return Arithmetic::prelu;
  return std::nullopt;
}

}  // namespace

bool normalise_axes(Dims& axes, Index rank) {
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    if (*axis < 0) *axis += rank;
    if (!Range{0, rank}.contains(*axis) || std::find(axes.begin(), axis, *axis) != axis) {
      return false;
    }
  }
  return true;
}

Graph import_graph(const SourceGraph& source) {
  Importer importer(source);
  for (const SourceNode& node : source.nodes) {
    if (!importer.add(node)) {
      throw std::invalid_argument("cannot run the " + node.op + " node \"" + node.name + '"');
    }
  }
  return importer.finish(source.inputs, source.outputs);
}

Importer::Importer(const SourceGraph& source)
    : source_(source), nodes_by_value_(source.values.size(), unknown) {
  graph_.nodes.reserve(2 * source.nodes.size());
}

bool Importer::add(const SourceNode& node) {
  if (node.version > newest_known_opset || node.outputs.empty()) return false;
  const Index used_outputs = std::ssize(node.outputs) - std::ranges::count(node.outputs, unknown);
  if (node.outputs[0] == unknown || (used_outputs > 1 && node.op != "Split")) return false;
  current_ = &node;
  const Result result = translate();
  if (result) nodes_by_value_[node.outputs[0]] = *result;
  return result.has_value();
}

const Node* Importer::find(Index value) const {
  return nodes_by_value_[value] == unknown ? nullptr : &graph_[nodes_by_value_[value]];
}

Graph Importer::finish(const std::vector<Index>& inputs, const std::vector<Index>& outputs) {
  for (const Index value : inputs) graph_.inputs.push_back(node_for(value));
  for (const Index value : outputs) graph_.outputs.push_back(node_for(value));
  graph_.tidy();
  return std::move(graph_);
}

Importer::Result Importer::translate() {
  const std::string& op = current_->op;
  if (const auto epilogue = activation_of(*current_)) return activation(*epilogue);
  if (const auto arithmetic = arithmetic_of(op)) return binary(*arithmetic);
  if (op == "Clip") return clip();
  if (op == "Pow") return power();
  if (op == "BatchNormalization") return batch_norm();
  if (op == "MatMul") return matmul();
  if (op == "Gemm") return gemm();
  if (op == "ReduceMean") return mean();
  if (op == "Softmax") return softmax();
  if (op == "LayerNormalization") return layer_norm();
  if (op == "Conv") return conv();
  if (op == "ConvTranspose") return conv_transpose();
  if (op == "MaxPool") return pool(Op::max_pool);
  if (op == "AveragePool") return pool(Op::average_pool);
  if (op == "GlobalAveragePool") return global_average();
  if (op == "Resize" || op == "Upsample") return resize();
  if (op == "Transpose") return transpose();
  if (op == "Reshape") return reshape();
  if (op == "Flatten") return flatten();
  if (op == "Squeeze") return squeeze(Op::squeeze);
  if (op == "Unsqueeze") return squeeze(Op::unsqueeze);
  if (op == "Concat") return concat();
  if (op == "Slice") return slice();
  if (op == "Split") return split();
  if (op == "Gather") return gather();
  if (op == "Shape") return shape();
  if (op == "Cast") return cast();
  return std::nullopt;
}

NodeId Importer::node_for(Index value) {
  if (nodes_by_value_[value] != unknown) return nodes_by_value_[value];
  const SourceValue& source = source_.values[value];
  Node node{.op = source.read ? Op::constant : Op::input,
            .rank = source.rank,
            .type = source.type,
            .name = source.name};
  if (is_short_list(source)) {
    node.integers = source.read ? read_integers(source) : Dims(element_count(source.dims), 1);
  } else if (source.read && source.type == Type::float32) {
    node.dims = source.dims;
    node.floats = read_floats(source);
  }
  return nodes_by_value_[value] = graph_.add(std::move(node));
}

Importer::Result Importer::operand(Index position) {
  if (!current_->has_input(position)) return std::nullopt;
  const Index value = current_->inputs[position];
  const SourceValue& source = source_.values[value];
  if (find(value) == nullptr && source.type != Type::float32 && !is_short_list(source)) {
    return std::nullopt;
  }
  const NodeId id = node_for(value);
  return Range{0, max_rank + 1}.contains(graph_[id].rank) ? Result(id) : std::nullopt;
}

Importer::Result Importer::float_operand(Index position) {
  const Result id = operand(position);
  return id && !graph_[*id].is_integer() ? id : std::nullopt;
}

const SourceValue* Importer::constant(Index position, Type type) const {
  if (!current_->has_input(position)) return nullptr;
  const SourceValue& value = source_.values[current_->inputs[position]];
  return value.read && value.type == type ? &value : nullptr;
}

std::span<const float> Importer::constant_floats(Index position) const {
  const SourceValue* value = constant(position, Type::float32);
  return value != nullptr ? read_floats(*value) : std::span<const float>();
}

std::optional<Dims> Importer::integer_list(std::string_view attribute, Index position) const {
  if (current_->attributes.contains(attribute)) return current_->get(attribute, Dims());
  for (const Type type : {Type::int64, Type::int32}) {
    if (const SourceValue* value = constant(position, type)) return read_integers(*value);
  }
  return std::nullopt;
}

Node Importer::following(Op op, NodeId input) const {
  return {.op = op, .inputs = {input}, .rank = graph_[input].rank, .type = graph_[input].type};
}

NodeId Importer::emit(Node node) {
  node.name = current_->op + " node \"" + current_->name + '"';
  return graph_.add(std::move(node));
}

}  // namespace mortar::fast_cpu
