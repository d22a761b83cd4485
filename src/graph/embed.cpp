#include "graph/embed.hpp"

#include "graph/rewrite.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

using wire::bytes;
using wire::Reader;
using wire::view;

std::string_view tensor_name(std::string_view tensor) { return find_field(tensor, 8); }

Port read_port(std::string_view info) {
  return {.name = std::string(find_field(info, 1)), .type = std::string(find_field(info, 2))};
}

void read_ports(ModelParts& parts) {
  Reader graph = reader(parts.graph);
  while (graph.next()) {
    switch (graph.tag_and_type()) {
      case bytes(5): parts.initializers.emplace(tensor_name(view(graph))); break;
      case bytes(11): parts.inputs.push_back(read_port(view(graph))); break;
      case bytes(12): parts.outputs.push_back(read_port(view(graph))); break;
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
      return field == 1 ? with_name(contents, 8) : std::string(contents);
    });
  }

  std::string attribute(std::string_view message) const {
    return rewrite(message, [&](std::uint32_t field, std::string_view contents) {
      return field == 6 || field == 11 ? subgraph(contents) : std::string(contents);
    });
  }

  std::string node(std::string_view message) const {
    return rewrite(message, [&](std::uint32_t field, std::string_view contents) {
      if (contents.empty()) return std::string();
      if (field == 1 || field == 2) return rename(contents);
      if (field == 3) return concat(prefix, contents);
      return field == 5 ? attribute(contents) : std::string(contents);
    });
  }

  std::string graph_field(std::uint32_t field, std::string_view contents) const {
    switch (field) {
      case 1: return node(contents);
      case 5: return with_name(contents, 8);
      case 11:
      case 12:
      case 13: return with_name(contents, 1);
      case 15: return sparse_tensor(contents);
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
      case bytes(7): parts.graph = view(fields); break;
      case bytes(14): {
        const std::string_view entry = view(fields);
        parts.metadata.emplace(find_field(entry, 1), find_field(entry, 2));
        break;
      }
      case bytes(25): parts.functions.push_back(view(fields)); break;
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
      case bytes(5): {
        const std::string_view tensor = view(graph);
        if (model.fed.contains(std::string(tensor_name(tensor)))) break;
        add(writer, field, renamer.graph_field(field, tensor));
        break;
      }
      case bytes(1):
      case bytes(15): add(writer, field, renamer.graph_field(field, view(graph))); break;
      case bytes(13): {
        const std::string_view info = view(graph);
        if (model.inputs.contains(std::string(find_field(info, 1)))) break;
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
