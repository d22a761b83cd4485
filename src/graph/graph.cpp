#include <mortar/graph.hpp>

#include <atomic>

#include <mortar/model_info.hpp>

#include "graph/contents.hpp"
#include "graph/embed.hpp"
#include "graph/encode.hpp"
#include "graph/weight_files.hpp"
#include "model/mapped_file.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;
namespace {

ValueId new_value() {
  static std::atomic<ValueId> last = 0;
  return ++last;
}

void require_free_name(const GraphContents& graph, std::string_view name, ValueId for_value) {
  const auto found = graph.named.find(name);
  const bool is_output = std::ranges::find(graph.outputs, name, &Port::name) != graph.outputs.end();
  if (name.empty()) fail(ErrorCode::invalid_argument, "a graph's inputs and outputs need names");
  if (is_output || (found != graph.named.end() && found->second != for_value)) {
    fail(ErrorCode::invalid_argument, "the graph already has a value named \"", name, '"');
  }
}

ValueId new_named_value(GraphContents& graph, std::string_view name) {
  const ValueId value = new_value();
  require_free_name(graph, name, value);
  graph.named.emplace(name, value);
  return value;
}

ValueId add_input(GraphContents& graph, std::string_view name, std::string type) {
  const ValueId value = new_named_value(graph, name);
  graph.inputs.push_back({std::string(name), value, std::move(type)});
  return value;
}

void add_output(GraphContents& graph, std::string_view name, ValueId value, std::string type) {
  if (value == 0) fail(ErrorCode::invalid_argument, "output \"", name, "\" was given no value");
  require_free_name(graph, name, value);
  graph.outputs.push_back({std::string(name), value, std::move(type)});
}

std::string declared_type(const GraphContents& graph, ValueId value) {
  for (const Port& input : graph.inputs) {
    if (input.value == value) return input.type;
  }
  for (const auto& step : graph.steps) {
    if (const auto* model = std::get_if<EmbeddedModel>(&step)) {
      const auto found = std::ranges::find(model->outputs, value, &Port::value);
      if (found != model->outputs.end()) return found->type;
    }
  }
  return {};
}

// An operator can change its meaning between versions, so none is converted in silence.
void adopt_versions(GraphContents& graph, const ModelInfo& info) {
  for (const auto& [domain, version] : info.opsets) {
    const bool standard = domain == "ai.onnx";
    const auto first_used = info.operators.lower_bound(domain + "::");
    const bool used =
        first_used != info.operators.end() && first_used->first.starts_with(domain + "::");
    if (!standard && !used) continue;
    int& own = standard ? graph.options.opset : graph.options.domains[domain];
    if (own != 0 && own != version) {
      fail(ErrorCode::invalid_argument, "the model to embed uses version ", version, " of ", domain,
           " but the graph uses ", own, "; a model can have only one",
           standard
               ? concat(", so write the added nodes for it, in Graph({.opset = ", version, "})")
               : "");
    }
    own = static_cast<int>(version);
  }
  graph.embedded_ir_version =
      std::max(graph.embedded_ir_version, static_cast<int>(info.ir_version));
}

std::shared_ptr<const std::string> shared(std::string bytes) {
  return std::make_shared<const std::string>(std::move(bytes));
}

}  // namespace

GraphValue EmbeddedOutputs::operator[](std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) {
    fail(ErrorCode::invalid_argument, "the embedded model has no output \"", name, "\"; ",
         suggest(name, names_, "the outputs"));
  }
  return values_[static_cast<std::size_t>(found - names_.begin())];
}

GraphValue EmbeddedOutputs::operator[](std::size_t position) const {
  if (position >= values_.size()) {
    fail(ErrorCode::invalid_argument, "the embedded model has no output ", position, ": it has ",
         values_.size());
  }
  return values_[position];
}

Graph::Graph() : Graph(GraphOptions{}) {}

Graph::Graph(const GraphOptions& options) : contents_(std::make_unique<GraphContents>()) {
  if (options.opset < 0 || options.ir_version < 0) {
    fail(ErrorCode::invalid_argument, "a graph's opset and ir_version cannot be negative");
  }
  contents_->options = options;
}

Graph::Graph(const Graph& other) : contents_(std::make_unique<GraphContents>(*other.contents_)) {}

Graph& Graph::operator=(const Graph& other) {
  if (this != &other) *contents_ = *other.contents_;
  return *this;
}

Graph::~Graph() = default;

GraphValue Graph::input(std::string_view name, ElementType type, std::vector<Dimension> shape) {
  return input(name, ValueType{.element = type, .shape = std::move(shape)});
}

GraphValue Graph::input(std::string_view name, const ValueType& type) {
  return GraphValue(add_input(*contents_, name, encode_type(type)));
}

GraphValue Graph::input(std::string_view name, const TensorBase& default_value) {
  auto tensor = shared(encode_tensor(default_value));
  const Shape& shape = default_value.shape();
  const GraphValue value =
      input(name, default_value.type(), std::vector<Dimension>(shape.begin(), shape.end()));
  contents_->constants.push_back({std::string(name), value.id_, std::move(tensor)});
  return value;
}

GraphValue Graph::constant(std::string_view name, const TensorBase& tensor) {
  auto encoded = shared(encode_tensor(tensor));
  const ValueId value = name.empty() ? new_value() : new_named_value(*contents_, name);
  contents_->constants.push_back({std::string(name), value, std::move(encoded)});
  return GraphValue(value);
}

std::vector<GraphValue> Graph::node(std::size_t outputs, std::string_view type,
                                    const std::vector<GraphValue>& inputs,
                                    const std::vector<Attribute>& attributes,
                                    std::string_view name) {
  Node node{.type = std::string(type), .name = std::string(name), .attributes = attributes};
  if (const std::size_t split = type.rfind("::"); split != std::string_view::npos) {
    node.domain = type.substr(0, split);
    node.type = type.substr(split + 2);
    if (node.domain == "ai.onnx") node.domain.clear();
  }
  if (node.type.empty() || outputs == 0) {
    fail(ErrorCode::invalid_argument, "a node needs an operator and at least one output, got \"",
         type, "\" with ", outputs);
  }
  std::set<std::string_view> seen;
  for (const Attribute& attribute : attributes) {
    if (!seen.insert(attribute.name_).second) {
      fail(ErrorCode::invalid_argument, type, " was given attribute \"", attribute.name_,
           "\" twice");
    }
  }
  for (const GraphValue input : inputs) node.inputs.push_back(input.id_);
  std::vector<GraphValue> values(outputs);
  for (GraphValue& value : values) {
    value.id_ = new_value();
    node.outputs.push_back(value.id_);
  }
  contents_->steps.emplace_back(std::move(node));
  return values;
}

EmbeddedOutputs Graph::embed(const std::filesystem::path& model,
                             const std::map<std::string, GraphValue>& inputs) {
  const MappedFile file(model, "model");
  try {
    EmbeddedOutputs outputs = embed(std::as_bytes(std::span(file.bytes())), inputs);
    std::get<EmbeddedModel>(contents_->steps.back()).folder =
        std::filesystem::absolute(model).parent_path();
    return outputs;
  } catch (const Error& error) {
    fail(error.code(), "cannot embed ", model, ": ", error.what());
  }
}

EmbeddedOutputs Graph::embed(std::span<const std::byte> model,
                             const std::map<std::string, GraphValue>& inputs) {
  const ModelInfo info = inspect_model(model);
  ModelParts parts = split_model({reinterpret_cast<const char*>(model.data()), model.size()});
  // A failure must leave the graph as it was.
  GraphContents graph = *contents_;
  // Nodes that are already here were written for the versions in force.
  if (!graph.steps.empty()) graph.options.opset = opset();
  for (const auto& step : graph.steps) {
    if (const auto* node = std::get_if<Node>(&step); node != nullptr && !node->domain.empty()) {
      graph.options.domains.emplace(node->domain, default_version(node->domain));
    }
  }
  adopt_versions(graph, info);

  EmbeddedModel embedded{.graph = shared(std::string(parts.graph)),
                         .external_files = info.external_files};
  std::vector<std::string> input_names;
  for (Port& input : parts.inputs) {
    // Before IR version 4, every weight had to be listed as an input.
    if (info.ir_version < 4 && parts.initializers.contains(input.name)) continue;
    input_names.push_back(input.name);
    if (!inputs.contains(input.name)) {
      embedded.inputs[input.name] = add_input(graph, input.name, std::move(input.type));
    }
  }
  for (const auto& [name, value] : inputs) {
    if (std::ranges::find(input_names, name) == input_names.end()) {
      fail(ErrorCode::invalid_argument, "the model to embed has no input \"", name, "\"; ",
           suggest(name, input_names, "the inputs"));
    }
    if (value.id_ == 0)
      fail(ErrorCode::invalid_argument, "input \"", name, "\" was given no value");
    embedded.inputs[name] = value.id_;
    embedded.fed.insert(name);
  }

  EmbeddedOutputs outputs;
  for (Port& output : parts.outputs) {
    const auto passed_through = embedded.inputs.find(output.name);
    output.value = passed_through == embedded.inputs.end() ? new_value() : passed_through->second;
    outputs.names_.push_back(output.name);
    outputs.values_.push_back(GraphValue(output.value));
    if (passed_through == embedded.inputs.end()) embedded.outputs.push_back(std::move(output));
  }
  for (const std::string_view function : parts.functions) {
    graph.functions.emplace(function);
    embedded.files_of_functions.merge(files_of_function(function));
  }
  graph.options.metadata.custom.merge(parts.metadata);
  graph.steps.emplace_back(std::move(embedded));
  *contents_ = std::move(graph);
  return outputs;
}

void Graph::output(std::string_view name, GraphValue value, ElementType type,
                   std::vector<Dimension> shape) {
  output(name, value, ValueType{.element = type, .shape = std::move(shape)});
}

void Graph::output(std::string_view name, GraphValue value, const ValueType& type) {
  add_output(*contents_, name, value.id_, encode_type(type));
}

void Graph::output(std::string_view name, GraphValue value) {
  add_output(*contents_, name, value.id_, declared_type(*contents_, value.id_));
}

ModelMetadata& Graph::metadata() noexcept { return contents_->options.metadata; }

int Graph::opset() const noexcept {
  return contents_->options.opset != 0 ? contents_->options.opset : default_opset;
}

std::vector<std::byte> Graph::serialize() const {
  const std::string model = write_model(*contents_);
  const auto bytes = std::as_bytes(std::span(model));
  return {bytes.begin(), bytes.end()};
}

void Graph::save(const std::filesystem::path& path) const {
  write_file(path, {write_model(*contents_, path)});
}

}  // namespace mortar
