#include "graph/encode.hpp"

#include "support/text.hpp"

namespace mortar::detail {
namespace {

std::string encode_shape(const std::vector<Dimension>& axes) {
  std::string bytes;
  Writer shape(bytes);
  for (const Dimension& axis : axes) {
    std::string entry;
    Writer dimension(entry);
    if (axis.is_fixed()) {
      dimension.add_int64(TensorShapeProto::Dimension::dim_value, axis.size);
    } else if (!axis.symbol.empty()) {
      add(dimension, TensorShapeProto::Dimension::dim_param, axis.symbol);
    }
    add(shape, TensorShapeProto::dim, entry);
  }
  return bytes;
}

std::string encode_contained(const ValueType& type) {
  if (type.contained.size() != 1) {
    fail(ErrorCode::invalid_argument, "the type of a ", type.kind,
         " needs one contained type, got ", type.contained.size());
  }
  return encode_type(type.contained.front());
}

std::string as_field(std::uint32_t field, std::string_view contents) {
  std::string bytes;
  Writer message(bytes);
  add(message, field, contents);
  return bytes;
}

std::string encode_required_type(const ValueType& type) {
  if (type.kind == ValueKind::sequence)
    return as_field(TypeProto::sequence_type,
                    as_field(TypeProto::Sequence::elem_type, encode_contained(type)));
  if (type.kind == ValueKind::none || type.element == ElementType::undefined) {
    fail(ErrorCode::invalid_argument, "a type needs a kind and an element type, got ", type.kind,
         " of ", type.element);
  }
  std::string bytes;
  Writer message(bytes);
  if (type.kind == ValueKind::map) {
    message.add_int32(TypeProto::Map::key_type, static_cast<int>(type.element));
    add(message, TypeProto::Map::value_type, encode_contained(type));
    return as_field(TypeProto::map_type, bytes);
  }
  message.add_int32(TypeProto::Tensor::elem_type, static_cast<int>(type.element));
  if (type.shape) add(message, TypeProto::Tensor::shape, encode_shape(*type.shape));
  return as_field(TypeProto::tensor_type, bytes);
}

}  // namespace

void add(Writer& message, std::uint32_t field, std::string_view bytes) {
  if (bytes.size() > max_model_bytes) {
    fail(ErrorCode::limit_exceeded, "a part of the model has ", bytes.size(),
         " bytes, more than protobuf's limit of 2 GiB");
  }
  message.add_bytes(field, bytes.data(), bytes.size());
}

std::string encode_tensor(const TensorBase& tensor) {
  std::string bytes;
  Writer message(bytes);
  for (const std::int64_t size : tensor.shape()) message.add_int64(TensorProto::dims, size);
  message.add_int32(TensorProto::data_type, static_cast<int>(tensor.type()));
  if (tensor.is<std::string>()) {
    for (const std::string& text : tensor.view<std::string>().data())
      add(message, TensorProto::string_data, text);
  } else {
    add(message, TensorProto::raw_data,
        {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.byte_size()});
  }
  return bytes;
}

std::string encode_type(const ValueType& type) {
  const std::string required = encode_required_type(type);
  return type.optional ? as_field(TypeProto::optional_type,
                                  as_field(TypeProto::Optional::elem_type, required))
                       : required;
}

}  // namespace mortar::detail
