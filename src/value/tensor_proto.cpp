#include "value/tensor_proto.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "support/text.hpp"

namespace mortar::detail {
namespace {

using wire::bytes;
using wire::varint;

constexpr std::size_t max_rank = 64;

/// The fields of a TensorProto. One of the last four holds the data.
struct Fields {
  std::vector<std::int64_t> sizes;
  std::int32_t type = 0;
  std::optional<std::string_view> raw;
  std::string floats;
  std::vector<std::int64_t> integers;
  std::vector<std::string> strings;
};

template <class Word>
void append_word(std::string& data, Word word) {
  data.append(reinterpret_cast<const char*>(&word), sizeof word);
}

Fields read_fields(wire::Reader message) {
  Fields fields;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(TensorProto::dims):
      case bytes(TensorProto::dims): read_varints(message, fields.sizes); break;
      case varint(TensorProto::data_type): fields.type = message.get_int32(); break;
      case bytes(TensorProto::segment):
        fail(ErrorCode::invalid_data,
             "it holds a sequence or an optional, or a tensor in segments");
      case wire::fixed32(TensorProto::float_data):
        append_word(fields.floats, message.get_fixed32());
        break;
      case wire::fixed64(TensorProto::double_data):
        append_word(fields.floats, message.get_fixed64());
        break;
      case bytes(TensorProto::float_data):
      case bytes(TensorProto::double_data): fields.floats += wire::view(message); break;
      case varint(TensorProto::int32_data):
      case varint(TensorProto::int64_data):
      case varint(TensorProto::uint64_data):
      case bytes(TensorProto::int32_data):
      case bytes(TensorProto::int64_data):
      case bytes(TensorProto::uint64_data): read_varints(message, fields.integers); break;
      case bytes(TensorProto::string_data): fields.strings.push_back(message.get_string()); break;
      case bytes(TensorProto::raw_data): fields.raw = wire::view(message); break;
      case varint(TensorProto::data_location):
        if (message.get_enum() == external_location) {
          fail(ErrorCode::unsupported, "it keeps its data in an external file");
        }
        break;
      default: message.skip();
    }
  }
  return fields;
}

/// Each integer holds one element's bits, or one byte of 4- or 2-bit elements.
std::string narrow(const std::vector<std::int64_t>& integers, int width) {
  const std::size_t size = std::clamp(width / 8, 1, 8);
  std::string data;
  data.reserve(integers.size() * size);
  for (const std::int64_t integer : integers) {
    data.append(reinterpret_cast<const char*>(&integer), size);
  }
  return data;
}

bool uses_float_fields(ElementType type) {
  return type == ElementType::float32 || type == ElementType::float64 ||
         type == ElementType::complex64 || type == ElementType::complex128;
}

}  // namespace

void read_varints(wire::Reader& message, std::vector<std::int64_t>& numbers) {
  if (message.wire_type() == protozero::pbf_wire_type::varint) {
    numbers.push_back(message.get_int64());
    return;
  }
  const std::string_view packed = wire::view(message);
  const char* const end = packed.data() + packed.size();
  for (const char* next = packed.data(); next != end;) {
    numbers.push_back(static_cast<std::int64_t>(protozero::decode_varint(&next, end)));
  }
}

AnyTensor read_tensor_proto(wire::Reader message) {
  Fields fields = read_fields(message);
  const auto type = static_cast<ElementType>(fields.type);
  const int width = bit_width(type);
  if (fields.type == 0) fail(ErrorCode::invalid_data, "it has no element type");
  if (width == 0 && type != ElementType::string) {
    fail(ErrorCode::unsupported, "its element type, ", fields.type, ", is unknown");
  }
  if (fields.sizes.size() > max_rank) {
    fail(ErrorCode::limit_exceeded, "it has more axes than the limit of ", max_rank);
  }
  const Shape shape = fields.sizes;
  if (type == ElementType::string) {
    if (fields.strings.size() != shape.element_count()) {
      fail(ErrorCode::invalid_data, type, shape, " needs ", shape.element_count(), " values, got ",
           fields.strings.size());
    }
    return Tensor<std::string>(shape, std::move(fields.strings));
  }

  const std::string typed =
      uses_float_fields(type) ? std::move(fields.floats) : narrow(fields.integers, width);
  const std::string_view data = fields.raw.value_or(typed);
  const std::uint64_t needed = (std::uint64_t{shape.element_count()} * width + 7) / 8;
  if (data.size() != needed) {
    fail(ErrorCode::invalid_data, type, shape, " needs ", needed, " bytes of data, and it has ",
         data.size());
  }
  AnyTensor tensor(type, shape);
  auto* const target = static_cast<char*>(tensor.raw_data());
  if (type == ElementType::boolean) {
    std::ranges::transform(data, target, [](char flag) { return flag != 0; });
  } else {
    std::ranges::copy(data, target);
  }
  return tensor;
}

}  // namespace mortar::detail
