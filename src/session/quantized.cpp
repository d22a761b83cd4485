#include "session/quantized.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <mortar/element_type.hpp>

#include "graph/rewrite.hpp"
#include "support/byte_products.hpp"
#include "support/quantized_rounding.hpp"

namespace mortar::detail {
namespace {

bool holds_int8(std::string_view tensor) {
  wire::Reader fields = reader(tensor);
  return fields.next(TensorProto::data_type, protozero::pbf_wire_type::varint) &&
         fields.get_enum() == static_cast<int>(ElementType::int8);
}

std::string with_unshared_initializers(std::string_view graph) {
  std::map<std::string_view, std::string_view> weights;
  for (wire::Reader fields = reader(graph);
       fields.next(GraphProto::initializer, protozero::pbf_wire_type::length_delimited);) {
    const std::string_view tensor = wire::view(fields);
    if (holds_int8(tensor)) weights[find_field(tensor, TensorProto::name)] = tensor;
  }

  std::string copies;
  Writer writer(copies);
  std::set<std::string_view> used;
  const auto own_copy = [&](std::uint32_t field, std::string_view input) {
    const auto weight = weights.find(input);
    if (field != NodeProto::input || weight == weights.end() || used.insert(input).second) {
      return std::string(input);
    }
    std::string name = concat(input, "/mortar_copy_", copies.size());
    add(writer, GraphProto::initializer,
        rewrite(weight->second, [&](std::uint32_t part, std::string_view contents) {
          return part == TensorProto::name ? name : std::string(contents);
        }));
    return name;
  };
  const std::string changed = rewrite(graph, [&](std::uint32_t field, std::string_view node) {
    const bool multiplies =
        field == GraphProto::node && multiplies_bytes(find_field(node, NodeProto::op_type));
    return multiplies ? rewrite(node, own_copy) : std::string(node);
  });
  return changed + copies;
}

}  // namespace

bool is_quantized(const ModelSource& model) try {
  return std::ranges::any_of(model.inspect().operators, [](const auto& count) {
    return multiplies_bytes(count.first) || count.first.ends_with("DequantizeLinear");
  });
} catch (const Error&) {
  return false;
}

bool quantizes_its_tensors(const ModelSource& model) try {
  return quantizes_its_tensors(model.inspect());
} catch (const Error&) {
  return false;
}

std::optional<std::string> with_unshared_weights(const ModelSource& model) {
  return model.read([](std::string_view original) {
    std::string changed =
        rewrite_each(Message::graph, Message::model, original, with_unshared_initializers);
    return changed != original ? std::optional(std::move(changed)) : std::nullopt;
  });
}

}  // namespace mortar::detail
