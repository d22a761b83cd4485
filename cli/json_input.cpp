#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "convert.hpp"
#include "inputs.hpp"
#include "json_check.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "value_json.hpp"

namespace mortar::cli {
namespace {

using namespace detail;
using Node = nlohmann::json;

constexpr std::size_t max_file_bytes = std::size_t{256} << 20;
constexpr std::size_t max_rank = JsonCheck::max_rank;

[[noreturn]] void reject(const Node& node, std::string_view expected, std::size_t position) {
  std::string got = node.is_structured() ? concat("an ", node.type_name()) : node.dump();
  if (got.size() > 80) got = "a long string";
  fail(ErrorCode::invalid_data, "element ", position, " should be ", expected, ", got ", got);
}

double read_real(const Node& node, std::size_t position) {
  if (node.is_number()) return node.get<double>();
  if (node.is_boolean()) return node.get<bool>() ? 1 : 0;
  if (node == "NaN") return NAN;
  if (node == "Infinity") return INFINITY;
  if (node == "-Infinity") return -INFINITY;
  reject(node, "a number", position);
}

std::string read_text(const Node& node, std::size_t position) {
  if (!node.is_string()) reject(node, "a string", position);
  return node.get<std::string>();
}

/// 64-bit integers do not pass through a double, which would round them.
template <class Integer>
Integer read_integer(const Node& node, std::size_t position) {
  if (node.is_number_unsigned()) {
    if (std::in_range<Integer>(node.get<std::uint64_t>())) return node.get<Integer>();
  } else {
    const double number = read_real(node, position);
    const bool exact =
        node.is_number_integer() || (number == std::trunc(number) && std::abs(number) < 0x1p53);
    if (exact && (number >= 0 || std::is_signed_v<Integer>)) {
      return node.is_number_integer() ? node.get<Integer>() : static_cast<Integer>(number);
    }
  }
  reject(node, concat("a whole number that ", element_type_of<Integer>, " holds"), position);
}

template <class T>
AnyTensor read_each(const std::vector<const Node*>& leaves, const Shape& shape,
                    T (*read)(const Node&, std::size_t)) {
  Tensor<T> tensor(shape);
  for (std::size_t position = 0; T& element : tensor.data()) {
    element = read(*leaves[position], position);
    ++position;
  }
  return tensor;
}

AnyTensor read_elements(const std::vector<const Node*>& leaves, const Shape& shape,
                        ElementType type) {
  switch (type) {
    case ElementType::string: return read_each(leaves, shape, read_text);
    case ElementType::int64: return read_each(leaves, shape, read_integer<std::int64_t>);
    case ElementType::uint64: return read_each(leaves, shape, read_integer<std::uint64_t>);
    default: return convert(read_each(leaves, shape, read_real), type);
  }
}

AnyTensor read_tensor(const Node& root, const ValueType& type) {
  std::vector<std::int64_t> sizes;
  std::vector<const Node*> level{&root};
  while (!level.empty() && level.front()->is_array()) {
    if (sizes.size() == max_rank) {
      fail(ErrorCode::limit_exceeded, "it nests deeper than the limit of ", max_rank);
    }
    const std::size_t length = level.front()->size();
    std::vector<const Node*> next;
    for (std::size_t row = 0; row < level.size(); ++row) {
      if (!level[row]->is_array() || level[row]->size() != length) {
        fail(ErrorCode::invalid_data, "the array is ragged: along axis ", sizes.size(), ", row ",
             row, " does not have the ", length, " items of row 0");
      }
      for (const Node& item : *level[row]) next.push_back(&item);
    }
    sizes.push_back(static_cast<std::int64_t>(length));
    level = std::move(next);
  }
  // "[]" cannot show the axes after an empty one, so they are the model's.
  while (level.empty() && type.shape && sizes.size() < type.shape->size()) {
    sizes.push_back(std::max<std::int64_t>((*type.shape)[sizes.size()].size, 0));
  }
  return read_elements(level, sizes, type.element);
}

Value read_map(const Node& node, const ValueType& type) {
  if (!node.is_object()) fail(ErrorCode::invalid_data, "a map is a JSON object");
  std::vector<std::string> names;
  std::vector<const Node*> leaves;
  for (const auto& [name, member] : node.get_ref<const Node::object_t&>()) {
    names.push_back(name);
    leaves.push_back(&member);
  }
  const Shape shape{static_cast<std::int64_t>(names.size())};
  const AnyTensor values = read_elements(leaves, shape, type.contained.at(0).element);
  if (type.element == ElementType::string) return Value::map(Tensor(shape, names), values);

  Tensor<std::int64_t> keys(shape);
  for (std::size_t position = 0; const std::string& name : names) {
    const char* const end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data(), end, keys(position++));
    if (parsed.ec != std::errc() || parsed.ptr != end) {
      fail(ErrorCode::invalid_data, "the key \"", name, "\" is not an integer");
    }
  }
  return Value::map(keys, values);
}

Value read_value(const Node& node, const ValueType& type) {
  if (type.optional && node.is_null()) return {};
  if (type.kind == ValueKind::map) return read_map(node, type);
  if (type.kind != ValueKind::sequence) return read_tensor(node, type);
  if (!node.is_array()) fail(ErrorCode::invalid_data, "a sequence is a JSON array");
  std::vector<Value> items;
  for (const Node& item : node) items.push_back(read_value(item, type.contained.at(0)));
  return Value::sequence(std::move(items));
}

Node parse(std::string_view text, const std::string& path) {
  if (text.empty()) fail(ErrorCode::invalid_data, path, " is empty (0 bytes)");
  // The parser would take a NUL for the end of the file, and UTF-16 has one in every digit.
  if (text.find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_data, path, " is UTF-16 or binary; save it as UTF-8");
  }
  try {
    JsonCheck::run(text);
  } catch (const Error& error) {
    fail(error.code(), path, ' ', error.what());
  }
  return Node::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

}  // namespace

NamedValues parse_json(std::string_view text, const std::string& path, const ValueInfo& input,
                       const std::vector<ValueInfo>& all) {
  const Node root = parse(text, path);
  NamedValues values;
  const auto add = [&](const ValueInfo& wanted, const Node& node) {
    try {
      values.set(wanted.name, read_value(node, wanted.type));
    } catch (const Error& error) {
      fail(error.code(), "cannot read ", path, " as input \"", wanted.name, "\", ", wanted.type,
           ": ", error.what());
    }
  };
  if (!root.is_object() || input.type.kind == ValueKind::map) {
    add(input, root);
    return values;
  }
  for (const auto& [name, member] : root.get_ref<const Node::object_t&>()) {
    add(find_input(all, name, path), member);
  }
  return values;
}

NamedValues load_json(const std::filesystem::path& path, const ValueInfo& input,
                      const std::vector<ValueInfo>& all) {
  return parse_json(read_file(path, "tensor file", max_file_bytes), to_utf8(path), input, all);
}

}  // namespace mortar::cli
