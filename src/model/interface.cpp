#include "model/interface.hpp"

#include <set>

#include "model/file_kind.hpp"
#include "model/wire.hpp"

namespace mortar::detail {
namespace {

using Axis = TensorShapeProto::Dimension;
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

ElementType declared_element_type(const Reader& type, std::uint32_t field) {
  const std::int64_t number = number_field(type, field, 0);
  return number > 0 && number < 128 ? static_cast<ElementType>(number) : ElementType::undefined;
}

ValueType read_tensor_type(Reader tensor) {
  ValueType type{.element = declared_element_type(tensor, TypeProto::Tensor::elem_type)};
  if (!tensor.next(TypeProto::Tensor::shape, protozero::pbf_wire_type::length_delimited))
    return type;
  type.shape.emplace();
  for (Reader shape = tensor.get_message();
       shape.next(TensorShapeProto::dim, protozero::pbf_wire_type::length_delimited);) {
    const Reader axis = shape.get_message();
    const std::int64_t size = number_field(axis, Axis::dim_value, -1);
    type.shape->push_back(size >= 0 ? Dimension(size)
                                    : Dimension(std::string(text_field(axis, Axis::dim_param))));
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
    case bytes(TypeProto::tensor_type): return read_tensor_type(type.get_message());
    case bytes(TypeProto::sequence_type):
      return {.kind = ValueKind::sequence,
              .contained = {contained(type.get_message(), TypeProto::Sequence::elem_type)}};
    case bytes(TypeProto::map_type): {
      const Reader map = type.get_message();
      return {.kind = ValueKind::map,
              .element = declared_element_type(map, TypeProto::Map::key_type),
              .contained = {contained(map, TypeProto::Map::value_type)}};
    }
    case bytes(TypeProto::optional_type): {
      ValueType held = contained(type.get_message(), TypeProto::Optional::elem_type);
      held.optional = true;
      return held;
    }
    default: return {.kind = ValueKind::none};
  }
}

ValueInfo read_value(const Reader& value) {
  return {std::string(text_field(value, ValueInfoProto::name)),
          read_value_type(message_field(value, ValueInfoProto::type))};
}

void read_graph(Reader graph, ModelInterface& model) {
  std::set<std::string_view> weights;
  while (graph.next()) {
    switch (graph.tag_and_type()) {
      case bytes(GraphProto::name): model.metadata.graph_name = view(graph); break;
      case bytes(GraphProto::initializer):
        weights.insert(text_field(graph.get_message(), TensorProto::name));
        break;
      case bytes(GraphProto::doc_string): model.metadata.graph_description = view(graph); break;
      case bytes(GraphProto::input): model.inputs.push_back(read_value(graph.get_message())); break;
      case bytes(GraphProto::output):
        model.outputs.push_back(read_value(graph.get_message()));
        break;
      default: graph.skip();
    }
  }
  std::erase_if(model.inputs, [&](const ValueInfo& input) { return weights.contains(input.name); });
}

ModelInterface read_model(Reader file) {
  ModelInterface model;
  while (file.next()) {
    switch (file.tag_and_type()) {
      case bytes(ModelProto::producer_name): model.metadata.producer = view(file); break;
      case bytes(ModelProto::domain): model.metadata.domain = view(file); break;
      case varint(ModelProto::model_version): model.metadata.version = file.get_int64(); break;
      case bytes(ModelProto::doc_string): model.metadata.description = view(file); break;
      case bytes(ModelProto::graph): read_graph(file.get_message(), model); break;
      case bytes(ModelProto::metadata_props): {
        const Reader entry = file.get_message();
        model.metadata.custom[std::string(text_field(entry, StringStringEntryProto::key))] =
            text_field(entry, StringStringEntryProto::value);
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
