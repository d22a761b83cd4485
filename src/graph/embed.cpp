#include "graph/embed.hpp"

#include "graph/rewrite.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

using wire::bytes;
using wire::Reader;
using wire::view;

std::string_view tensor_name(std::string_view tensor) {
  return find_field(tensor, TensorProto::name);
}

Port read_port(std::string_view info) {
  return {.name = std::string(find_field(info, ValueInfoProto::name)),
          .type = std::string(find_field(info, ValueInfoProto::type))};
}

void read_ports(ModelParts& parts) {
  Reader graph = reader(parts.graph);
  while (graph.next()) {
    switch (graph.tag_and_type()) {
      case bytes(GraphProto::initializer):
        parts.initializers.emplace(tensor_name(view(graph)));
        break;
      case bytes(GraphProto::input): parts.inputs.push_back(read_port(view(graph))); break;
      case bytes(GraphProto::output): parts.outputs.push_back(read_port(view(graph))); break;
      default: graph.skip();
    }
  }
}

/// Its depth of recursion is bounded, since inspect_model has accepted the model.
struct Renamer {
  const Rename& rename;
  std::string_view prefix;

  std::string with_name(std::string_view message, std::uint32_t name_field) const {
    return rewrite(message, [&](std::uint32_t field, std::string_view contents) {
      return field == name_field ? rename(contents) : std::string(contents);
    });
  }

  std::string sparse_tensor(std::string_view message) const {
    return rewrite(message, [&](std::uint32_t field, std::string_view contents) {
      return field == SparseTensorProto::values ? with_name(contents, TensorProto::name)
                                                : std::string(contents);
    });
  }

  std::string attribute(std::string_view message) const {
    return rewrite(message, [&](std::uint32_t field, std::string_view contents) {
      return field == AttributeProto::g || field == AttributeProto::graphs ? subgraph(contents)
                                                                           : std::string(contents);
    });
  }

  std::string node(std::string_view message) const {
    return rewrite(message, [&](std::uint32_t field, std::string_view contents) {
      if (contents.empty()) return std::string();
      if (field == NodeProto::input || field == NodeProto::output) return rename(contents);
      if (field == NodeProto::name) return concat(prefix, contents);
      return field == NodeProto::attribute ? attribute(contents) : std::string(contents);
    });
  }

  std::string graph_field(std::uint32_t field, std::string_view contents) const {
    switch (field) {
      case GraphProto::node: return node(contents);
      case GraphProto::initializer: return with_name(contents, TensorProto::name);
      case GraphProto::input:
      case GraphProto::output:
      case GraphProto::value_info: return with_name(contents, ValueInfoProto::name);
      case GraphProto::sparse_initializer: return sparse_tensor(contents);
      default: return std::string(contents);
    }
  }

  std::string subgraph(std::string_view message) const {
    return rewrite(message, [&](std::uint32_t field, std::string_view contents) {
      return graph_field(field, contents);
    });
  }
};

[[noreturn]] void reject_damaged() {
  fail(ErrorCode::invalid_model, "the model to embed is damaged: it is not valid protobuf");
}

}  // namespace

ModelParts split_model(std::string_view model) try {
  ModelParts parts;
  Reader fields = reader(model);
  while (fields.next()) {
    switch (fields.tag_and_type()) {
      case bytes(ModelProto::graph): parts.graph = view(fields); break;
      case bytes(ModelProto::metadata_props): {
        const std::string_view entry = view(fields);
        parts.metadata.emplace(find_field(entry, StringStringEntryProto::key),
                               find_field(entry, StringStringEntryProto::value));
        break;
      }
      case bytes(ModelProto::functions): parts.functions.push_back(view(fields)); break;
      default: fields.skip();
    }
  }
  read_ports(parts);
  return parts;
} catch (const protozero::exception&) {
  reject_damaged();
}

std::string renamed_body(const EmbeddedModel& model, const Rename& rename,
                         std::string_view prefix) try {
  const Renamer renamer{rename, prefix};
  std::string body;
  Writer writer(body);
  Reader graph = reader(*model.graph);
  while (graph.next()) {
    const std::uint32_t field = graph.tag();
    switch (graph.tag_and_type()) {
      case bytes(GraphProto::initializer): {
        const std::string_view tensor = view(graph);
        if (model.fed.contains(std::string(tensor_name(tensor)))) break;
        add(writer, field, renamer.graph_field(field, tensor));
        break;
      }
      case bytes(GraphProto::node):
      case bytes(GraphProto::sparse_initializer):
        add(writer, field, renamer.graph_field(field, view(graph)));
        break;
      case bytes(GraphProto::value_info): {
        const std::string_view info = view(graph);
        if (model.inputs.contains(std::string(find_field(info, ValueInfoProto::name)))) break;
        add(writer, field, renamer.graph_field(field, info));
        break;
      }
      default: graph.skip();
    }
  }
  return body;
} catch (const protozero::exception&) {
  reject_damaged();
}

}  // namespace mortar::detail
