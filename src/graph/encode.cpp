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
      dimension.add_int64(1, axis.size);
    } else if (!axis.symbol.empty()) {
      add(dimension, 2, axis.symbol);
    }
    add(shape, 1, entry);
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
  if (type.kind == ValueKind::sequence) return as_field(4, as_field(1, encode_contained(type)));
  if (type.kind == ValueKind::none || type.element == ElementType::undefined) {
    fail(ErrorCode::invalid_argument, "a type needs a kind and an element type, got ", type.kind,
         " of ", type.element);
  }
  std::string bytes;
  Writer message(bytes);
  message.add_int32(1, static_cast<int>(type.element));
  if (type.kind == ValueKind::map) {
    add(message, 2, encode_contained(type));
    return as_field(5, bytes);
  }
  if (type.shape) add(message, 2, encode_shape(*type.shape));
  return as_field(1, bytes);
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
  for (const std::int64_t size : tensor.shape()) message.add_int64(1, size);
  message.add_int32(2, static_cast<int>(tensor.type()));
  if (tensor.is<std::string>()) {
    for (const std::string& text : tensor.view<std::string>().data()) add(message, 6, text);
  } else {
    add(message, 9, {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.byte_size()});
  }
  return bytes;
}

std::string encode_type(const ValueType& type) {
  const std::string required = encode_required_type(type);
  return type.optional ? as_field(9, as_field(1, required)) : required;
}

}  // namespace mortar::detail
