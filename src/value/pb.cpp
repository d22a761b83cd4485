#include <algorithm>

#include <mortar/tensor_io.hpp>

#include "model/file_kind.hpp"
#include "model/mapped_file.hpp"
#include "support/text.hpp"
#include "value/tensor_proto.hpp"

namespace mortar {
namespace {

using namespace detail;
using wire::bytes;
using wire::varint;

constexpr int most_nested_values = 32;

Value read_message(wire::Reader message, ProtoMessage kind, int depth);

[[noreturn]] void reject_field() {
  fail(ErrorCode::invalid_data, "it holds another kind of message");
}

/// SequenceProto and OptionalProto number their fields alike.
std::vector<Value> read_items(wire::Reader message, int depth) {
  std::vector<Value> items;
  const auto add = [&](ProtoMessage kind) {
    items.push_back(read_message(message.get_message(), kind, depth + 1));
  };
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes(SequenceProto::name):
      case varint(SequenceProto::elem_type): message.skip(); break;
      case bytes(SequenceProto::tensor_values): add(ProtoMessage::tensor); break;
      case bytes(SequenceProto::sparse_tensor_values):
        fail(ErrorCode::unsupported, "it holds a sparse tensor");
      case bytes(SequenceProto::sequence_values): add(ProtoMessage::sequence); break;
      case bytes(SequenceProto::map_values): add(ProtoMessage::map); break;
      case bytes(SequenceProto::optional_values): add(ProtoMessage::optional); break;
      default: reject_field();
    }
  }
  return items;
}

/// A MapProto keeps each value as a tensor of its own, and Value keeps them all in one.
AnyTensor gather(const std::vector<Value>& scalars) {
  if (scalars.empty()) return {};
  const ElementType type = scalars.front().tensor().type();
  AnyTensor all(type, {static_cast<std::int64_t>(scalars.size())});
  for (std::size_t position = 0; position < scalars.size(); ++position) {
    const AnyTensor& scalar = scalars[position].tensor();
    if (scalar.type() != type || scalar.size() != 1 || bit_width(type) % 8 != 0) {
      fail(ErrorCode::unsupported, "a map's values must be single numbers or strings of one type");
    }
    if (type == ElementType::string) {
      all.as<std::string>()(position) = scalar.view<std::string>().data()[0];
    } else {
      std::ranges::copy(scalar.bytes(), &all.bytes()[position * scalar.byte_size()]);
    }
  }
  return all;
}

Value read_map(wire::Reader message, int depth) {
  ElementType key_type = ElementType::undefined;
  std::vector<std::int64_t> numbers;
  std::vector<std::string> names;
  std::vector<Value> values;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes(MapProto::name): message.skip(); break;
      case varint(MapProto::key_type):
        key_type = static_cast<ElementType>(message.get_int32());
        break;
      case varint(MapProto::keys):
      case bytes(MapProto::keys): read_varints(message, numbers); break;
      case bytes(MapProto::string_keys): names.push_back(message.get_string()); break;
      case bytes(MapProto::values): values = read_items(message.get_message(), depth); break;
      default: reject_field();
    }
  }
  if (key_type == ElementType::undefined) fail(ErrorCode::invalid_data, "it has no key type");
  const Shape shape{static_cast<std::int64_t>(values.size())};
  if (key_type == ElementType::string) {
    return Value::map(Tensor(shape, std::move(names)), gather(values));
  }
  return Value::map(Tensor(shape, std::move(numbers)), gather(values));
}

Value read_message(wire::Reader message, ProtoMessage kind, int depth) {
  if (depth > most_nested_values) {
    fail(ErrorCode::limit_exceeded, "it nests deeper than the limit of ", most_nested_values);
  }
  if (kind == ProtoMessage::tensor) return read_tensor_proto(message);
  if (kind == ProtoMessage::map) return read_map(message, depth);
  std::vector<Value> items = read_items(message, depth);
  if (kind == ProtoMessage::sequence) return Value::sequence(std::move(items));
  if (items.size() > 1) fail(ErrorCode::invalid_data, "it holds ", items.size(), " values");
  return items.empty() ? Value() : items.front();
}

std::string_view message_name(ProtoMessage kind) {
  switch (kind) {
    case ProtoMessage::sequence: return "SequenceProto";
    case ProtoMessage::map: return "MapProto";
    case ProtoMessage::optional: return "OptionalProto";
    case ProtoMessage::tensor: break;
  }
  return "TensorProto";
}

Value parse(std::string_view file, ProtoMessage kind, const std::string& subject) {
  ErrorCode code = ErrorCode::invalid_data;
  std::string cause = "it is empty (0 bytes)";
  try {
    if (!file.empty()) return read_message({file.data(), file.size()}, kind, 0);
  } catch (const protozero::end_of_buffer_exception&) {
    cause = "it is truncated or damaged";
  } catch (const protozero::exception&) {
    cause = "it is not valid protobuf";
  } catch (const Error& error) {
    // A shape or length that would be a caller's mistake elsewhere is the file's here.
    if (error.code() != ErrorCode::invalid_argument) code = error.code();
    cause = error.what();
  }
  if (is_git_lfs_pointer(file)) cause = "it is a Git LFS pointer; run \"git lfs pull\"";
  fail(code, "cannot read ", subject, " as an ONNX ", message_name(kind), ": ", cause);
}

}  // namespace

Value load_pb(const std::filesystem::path& path, ProtoMessage message) {
  return parse(MappedFile(path, "tensor file").bytes(), message, to_utf8(path));
}

Value parse_pb(std::span<const std::byte> bytes, ProtoMessage message) {
  return parse({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, message, "the bytes");
}

}  // namespace mortar
