#include <unordered_map>
#include <unordered_set>

#include "graph/contents.hpp"
#include "graph/embed.hpp"
#include "graph/encode.hpp"
#include "graph/weight_files.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

int oldest_ir_version(int opset) {
  if (opset <= 18) return 8;
  if (opset <= 20) return 9;
  if (opset <= 22) return 10;
  return std::min(opset - 12, 13);
}

std::string value_info(std::string_view name, std::string_view type) {
  std::string bytes;
  Writer info(bytes);
  add(info, ValueInfoProto::name, name);
  if (!type.empty()) add(info, ValueInfoProto::type, type);
  return bytes;
}

void add_unless_empty(Writer& message, std::uint32_t field, std::string_view text) {
  if (!text.empty()) add(message, field, text);
}

}  // namespace

/// Names every value, checks that each is in scope where it is used, and writes the ModelProto.
class GraphWriter {
 public:
  GraphWriter(const GraphContents& root, const std::filesystem::path& destination)
      : root_(root), weight_files_(destination) {
    for (const auto& [name, value] : root.named) taken_.insert(name);
    for (const Port& output : root.outputs) taken_.insert(output.name);
    note_names(root);
  }

  std::string model() {
    const std::string main_graph = graph(root_);
    const int opset = versions_[""] != 0 ? versions_[""] : default_opset;
    versions_[""] = opset;
    const GraphOptions& options = root_.options;

    std::string bytes;
    Writer model(bytes);
    model.add_int64(ModelProto::ir_version,
                    options.ir_version != 0
                        ? options.ir_version
                        : std::max(oldest_ir_version(opset), embedded_ir_version_));
    add(model, ModelProto::producer_name,
        options.metadata.producer.empty() ? "mortar" : options.metadata.producer);
    add_unless_empty(model, ModelProto::domain, options.metadata.domain);
    if (options.metadata.version)
      model.add_int64(ModelProto::model_version, *options.metadata.version);
    add_unless_empty(model, ModelProto::doc_string, options.metadata.description);
    add(model, ModelProto::graph, main_graph);
    for (const auto& [domain, version] : versions_) {
      Writer entry(model, ModelProto::opset_import);
      add(entry, OperatorSetIdProto::domain, domain);
      entry.add_int64(OperatorSetIdProto::version,
                      version != 0 ? version : default_version(domain));
    }
    for (const auto& [key, value] : options.metadata.custom) {
      Writer entry(model, ModelProto::metadata_props);
      add(entry, StringStringEntryProto::key, key);
      add(entry, StringStringEntryProto::value, value);
    }
    for (const std::string_view function : functions_) add(model, ModelProto::functions, function);
    if (bytes.size() > max_model_bytes) {
      fail(ErrorCode::limit_exceeded, "the model has ", bytes.size(),
           " bytes, more than protobuf's limit of 2 GiB");
    }
    return bytes;
  }

 private:
  struct Scope {
    const GraphContents& graph;
    /// The names of the values that this graph has defined so far.
    std::unordered_map<ValueId, std::string> names;
  };

  bool in_root() const { return scopes_.size() == 1; }

  void note_names(const GraphContents& graph) {
    for (const auto& step : graph.steps) {
      const auto* node = std::get_if<Node>(&step);
      if (node == nullptr) {
        weight_files_.note(std::get<EmbeddedModel>(step));
        continue;
      }
      if (!node->name.empty()) given_node_names_.insert(node->name);
      for (const Attribute& attribute : node->attributes) {
        for (const auto& subgraph : attribute.graphs_) note_names(*subgraph);
      }
    }
  }

  std::string node_name(const Node& node) {
    if (!node.name.empty()) return node.name;
    while (true) {
      std::string name = concat(node.type, '_', nodes_++);
      if (!given_node_names_.contains(name)) return name;
    }
  }

  std::string unused_name(std::string_view stem) {
    std::string name(stem);
    while (!taken_.insert(name).second) name = concat(stem, '_', ++suffix_);
    return name;
  }

  /// A subgraph's inputs and outputs go by position, so their names may yield to others.
  std::string wanted_name(const std::string& name) { return in_root() ? name : unused_name(name); }

  /// A value that is an output takes that name, which saves an Identity node.
  const std::string& define(ValueId value, std::string_view stem) {
    Scope& scope = scopes_.back();
    const auto output = std::ranges::find(scope.graph.outputs, value, &Port::value);
    return scope.names[value] =
               output != scope.graph.outputs.end() ? wanted_name(output->name) : unused_name(stem);
  }

  std::string name_of(ValueId value, std::string_view user) const {
    for (std::size_t depth = scopes_.size(); depth > 0; --depth) {
      const auto& names = scopes_[depth - 1].names;
      if (const auto found = names.find(value); found != names.end()) return found->second;
    }
    fail(ErrorCode::invalid_argument, user,
         " uses a value that belongs neither to its graph nor to one around it");
  }

  void note_version(const std::string& domain, int version) {
    int& known = versions_[domain];
    if (known != 0 && version != 0 && known != version) {
      fail(ErrorCode::invalid_argument, "a subgraph uses version ", version, " of ",
           domain.empty() ? "ai.onnx" : domain, " but the model uses ", known);
    }
    if (version != 0) known = version;
  }

  std::string graph(const GraphContents& contents) {
    if (contents.outputs.empty()) {
      fail(ErrorCode::invalid_argument, "a graph has no outputs; name one with Graph::output");
    }
    note_version("", contents.options.opset);
    for (const auto& [domain, version] : contents.options.domains) note_version(domain, version);
    functions_.insert(contents.functions.begin(), contents.functions.end());
    embedded_ir_version_ = std::max(embedded_ir_version_, contents.embedded_ir_version);

    scopes_.push_back({contents, {}});
    for (const auto& [name, value] : contents.named) {
      scopes_.back().names[value] = wanted_name(name);
    }
    std::string bytes;
    Writer writer(bytes);
    const ModelMetadata& metadata = contents.options.metadata;
    add(writer, GraphProto::name, metadata.graph_name.empty() ? "graph" : metadata.graph_name);
    add_unless_empty(writer, GraphProto::doc_string, metadata.graph_description);
    for (const Port& input : contents.inputs) {
      add(writer, GraphProto::input, value_info(name_of(input.value, "an input"), input.type));
    }
    for (const Constant& constant : contents.constants)
      add(writer, GraphProto::initializer, initializer(constant));
    for (const auto& step : contents.steps) {
      if (const auto* plain = std::get_if<Node>(&step)) {
        add(writer, GraphProto::node, node(*plain));
      } else {
        bytes += embedded(std::get<EmbeddedModel>(step));
      }
    }
    write_outputs(writer, contents);
    scopes_.pop_back();
    return bytes;
  }

  std::string initializer(const Constant& constant) {
    std::string& name = scopes_.back().names[constant.value];
    if (name.empty()) name = unused_name("constant");
    std::string bytes = *constant.tensor;
    Writer tensor(bytes);
    add(tensor, TensorProto::name, name);
    return bytes;
  }

  std::string node(const Node& node) {
    note_version(node.domain, 0);
    const std::string name = node_name(node);
    const std::string user = concat("node \"", name, '"');
    std::string bytes;
    Writer writer(bytes);
    for (const ValueId input : node.inputs)
      add(writer, NodeProto::input, input == 0 ? "" : name_of(input, user));
    for (const Attribute& each : node.attributes)
      add(writer, NodeProto::attribute, attribute(each));
    for (const ValueId output : node.outputs)
      add(writer, NodeProto::output, define(output, name + "_output"));
    add(writer, NodeProto::name, name);
    add(writer, NodeProto::op_type, node.type);
    add_unless_empty(writer, NodeProto::domain, node.domain);
    return bytes;
  }

  std::string attribute(const Attribute& attribute) {
    std::string bytes = attribute.encoded_;
    Writer writer(bytes);
    add(writer, AttributeProto::name, attribute.name_);
    for (const auto& subgraph : attribute.graphs_) {
      add(writer, attribute.is_list_of_graphs_ ? AttributeProto::graphs : AttributeProto::g,
          graph(*subgraph));
    }
    return bytes;
  }

  std::string embedded(const EmbeddedModel& model) {
    std::map<std::string, std::string, std::less<>> names;
    for (const auto& [name, value] : model.inputs) {
      names[name] = name_of(value, concat("input \"", name, "\" of an embedded model"));
    }
    for (const Port& output : model.outputs) {
      names[output.name] = define(output.value, output.name);
    }
    // Names are kept where they are free, so that profiles and `shared_initializers` still know
    // them.
    const auto rename = [&](std::string_view name) {
      const auto known = names.find(name);
      return known != names.end() ? known->second
                                  : names.emplace(name, unused_name(name)).first->second;
    };
    return weight_files_.with_clashing_weights(
        model, renamed_body(model, rename, concat("model_", models_++, '/')));
  }

  void write_outputs(Writer& writer, const GraphContents& contents) {
    std::unordered_set<ValueId> written;
    for (const Port& output : contents.outputs) {
      std::string name = name_of(output.value, concat("output \"", output.name, '"'));
      const bool is_own = scopes_.back().names.contains(output.value);
      const bool serves = in_root() ? name == output.name : is_own;
      if (!serves || !written.insert(output.value).second) {
        Writer identity(writer, GraphProto::node);
        add(identity, NodeProto::input, name);
        name = wanted_name(output.name);
        add(identity, NodeProto::output, name);
        add(identity, NodeProto::op_type, "Identity");
      }
      add(writer, GraphProto::output, value_info(name, output.type));
    }
  }

  const GraphContents& root_;
  WeightFiles weight_files_;
  std::vector<Scope> scopes_;
  std::unordered_set<std::string> taken_;
  std::unordered_set<std::string> given_node_names_;
  /// By domain. Zero is one that is used but has no stated version.
  std::map<std::string, int> versions_;
  std::set<std::string_view> functions_;
  int embedded_ir_version_ = 0;
  std::size_t suffix_ = 0;
  std::size_t nodes_ = 0;
  std::size_t models_ = 0;
};

std::string write_model(const GraphContents& graph, const std::filesystem::path& destination) {
  return GraphWriter(graph, destination).model();
}

}  // namespace mortar::detail
