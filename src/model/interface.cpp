// The field numbers are those of onnx.proto.

#include "model/interface.hpp"

#include <set>

#include "model/file_kind.hpp"
#include "model/wire.hpp"

namespace mortar::detail {
namespace {

using wire::bytes;
using wire::Reader;
using wire::text_field;
using wire::varint;
using wire::view;

constexpr int max_type_nesting = 16;

/// Empty if it is absent.
Reader message_field(const Reader& message, std::uint32_t field) {
  const std::string_view content = text_field(message, field);
  return {content.data(), content.size()};
}

std::int64_t number_field(Reader message, std::uint32_t field, std::int64_t otherwise) {
  return message.next(field, protozero::pbf_wire_type::varint) ? message.get_int64() : otherwise;
}

ElementType declared_element_type(const Reader& type) {
  const std::int64_t number = number_field(type, 1, 0);
  return number > 0 && number < 128 ? static_cast<ElementType>(number) : ElementType::undefined;
}

ValueType read_tensor_type(Reader tensor) {
  ValueType type{.element = declared_element_type(tensor)};
  if (!tensor.next(2, protozero::pbf_wire_type::length_delimited)) return type;
  type.shape.emplace();
  for (Reader shape = tensor.get_message();
       shape.next(1, protozero::pbf_wire_type::length_delimited);) {
    const Reader axis = shape.get_message();
    const std::int64_t size = number_field(axis, 1, -1);
    type.shape->push_back(size >= 0 ? Dimension(size)
                                    : Dimension(std::string(text_field(axis, 2))));
  }
  return type;
}

ValueType read_value_type(Reader type, int depth = 0) {
  if (!type.next()) return {};  // left to the runtime's inference
  if (depth > max_type_nesting) return {.kind = ValueKind::none};
  const auto contained = [&](const Reader& holder, std::uint32_t field) {
    return read_value_type(message_field(holder, field), depth + 1);
  };
  switch (type.tag_and_type()) {
    case bytes(1): return read_tensor_type(type.get_message());
    case bytes(4):
      return {.kind = ValueKind::sequence, .contained = {contained(type.get_message(), 1)}};
    case bytes(5): {
      const Reader map = type.get_message();
      return {.kind = ValueKind::map,
              .element = declared_element_type(map),
              .contained = {contained(map, 2)}};
    }
    case bytes(9): {
      ValueType held = contained(type.get_message(), 1);
      held.optional = true;
      return held;
    }
    default: return {.kind = ValueKind::none};
  }
}

ValueInfo read_value(const Reader& value) {
  return {std::string(text_field(value, 1)), read_value_type(message_field(value, 2))};
}

void read_graph(Reader graph, ModelInterface& model) {
  std::set<std::string_view> weights;
  while (graph.next()) {
    switch (graph.tag_and_type()) {
      case bytes(2): model.metadata.graph_name = view(graph); break;
      case bytes(5): weights.insert(text_field(graph.get_message(), 8)); break;
      case bytes(10): model.metadata.graph_description = view(graph); break;
      case bytes(11): model.inputs.push_back(read_value(graph.get_message())); break;
      case bytes(12): model.outputs.push_back(read_value(graph.get_message())); break;
      default: graph.skip();
    }
  }
  std::erase_if(model.inputs, [&](const ValueInfo& input) { return weights.contains(input.name); });
}

ModelInterface read_model(Reader file) {
  ModelInterface model;
  while (file.next()) {
    switch (file.tag_and_type()) {
      case bytes(2): model.metadata.producer = view(file); break;
      case bytes(4): model.metadata.domain = view(file); break;
      case varint(5): model.metadata.version = file.get_int64(); break;
      case bytes(6): model.metadata.description = view(file); break;
      case bytes(7): read_graph(file.get_message(), model); break;
      case bytes(14): {
        const Reader entry = file.get_message();
        model.metadata.custom[std::string(text_field(entry, 1))] = text_field(entry, 2);
        break;
      }
      default: file.skip();
    }
  }
  return model;
}

}  // namespace

std::optional<ModelInterface> read_interface(std::string_view model) {
  if (is_ort_format(model)) return {};
  try {
    return read_model(Reader(model.data(), model.size()));
  } catch (const protozero::exception&) {
    return {};
  }
}

}  // namespace mortar::detail
