#include "json_input.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "convert.hpp"
#include "inputs.hpp"
#include "json_check.hpp"
#include "lines.hpp"
#include "support/text.hpp"
#include "value_json.hpp"

namespace mortar::cli {
namespace {

using namespace detail;
using Node = nlohmann::json;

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

constexpr std::string_view blanks = " \t\r\n\xEF\xBB\xBF";

std::string_view trimmed(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

/// Whether a whole value fills the first line, and an object follows it.
bool is_json_lines(std::string_view text) {
  const std::size_t end = text.find_first_of("\r\n", text.find_first_not_of(blanks));
  const std::size_t next = text.find_first_not_of(blanks, end);
  return next != text.npos && text[next] == '{' && Node::accept(text.substr(0, end));
}

JsonDocument parse_lines(std::string_view text, const std::string& path) {
  refuse_utf16(text, path);
  JsonDocument table{Node::array()};
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (trimmed(line).empty() || trimmed(line).starts_with("//")) continue;
    JsonDocument record = parse_document(line, concat("line ", number, " of ", path));
    if (table.root.empty()) table.first_keys = std::move(record.first_keys);
    table.root.push_back(std::move(record.root));
  }
  if (table.root.empty()) fail(ErrorCode::invalid_data, path, " holds no records");
  return table;
}

/// An object is one record if it has a scalar that no input could be, and gives no input an array.
bool is_record(const Node& object, const std::vector<ValueInfo>& all) {
  bool has_cell = false;
  for (const auto& [name, member] : object.get_ref<const Node::object_t&>()) {
    const auto input = std::ranges::find(all, name, &ValueInfo::name);
    if (input == all.end()) {
      has_cell |= !member.is_structured();
    } else if (member.is_structured() || (input->type.shape && input->type.shape->empty())) {
      return false;
    } else {
      has_cell |= input->type.shape && !input->type.optional;
    }
  }
  return has_cell;
}

}  // namespace

JsonDocument parse_document(std::string_view text, const std::string& name) {
  if (text.empty()) fail(ErrorCode::invalid_data, name, " is empty (0 bytes)");
  refuse_utf16(text, name);
  std::vector<std::string> keys;
  try {
    keys = JsonCheck::run(text);
  } catch (const Error& error) {
    fail(error.code(), name, ' ', error.what());
  }
  return {Node::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true),
          std::move(keys)};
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

NamedValues parse_json(std::string_view text, const std::string& path, const InputTargets& targets,
                       bool has_lines) {
  if (text.size() > max_json_bytes) {
    fail(ErrorCode::limit_exceeded, path, " is larger than the limit of ", max_json_bytes,
         " bytes");
  }
  const ValueKind kind = targets.input.type.kind;
  // An array is read as one, whatever the file's name.
  has_lines = (has_lines && !trimmed(text).starts_with('[')) || is_json_lines(text);
  JsonDocument document = has_lines ? parse_lines(text, path) : parse_document(text, path);
  Node& root = document.root;
  if (kind == ValueKind::tensor && root.is_object() && is_record(root, targets.all)) {
    root = Node(1, root);
  }
  if (kind == ValueKind::tensor && root.is_array() && !root.empty() && root[0].is_object()) {
    try {
      return read_table(document, targets.open);
    } catch (const Error& error) {
      fail(error.code(), "cannot read ", path, " as a table: ", error.what());
    }
  }

  NamedValues values;
  const auto add = [&](const ValueInfo& wanted, const Node& node) {
    try {
      values.set(wanted.name, read_value(node, wanted.type));
    } catch (const Error& error) {
      fail(error.code(), "cannot read ", path, " as input \"", wanted.name, "\", ", wanted.type,
           ": ", error.what());
    }
  };
  if (!root.is_object() || kind == ValueKind::map) {
    add(targets.input, root);
    return values;
  }
  for (const auto& [name, member] : root.get_ref<const Node::object_t&>()) {
    add(find_input(targets.all, name, path), member);
  }
  return values;
}

std::vector<std::string> parse_labels(std::string_view text, const std::string& path) {
  const Node root = parse_document(text, path).root;
  const Node& list = root.contains("id2label") ? root["id2label"] : root;
  std::vector<std::string> labels;
  for (std::size_t index = 0; index < list.size(); ++index) {
    const auto label = list.is_array() ? list.begin() + index : list.find(std::to_string(index));
    if (label == list.end() || !label->is_string()) {
      fail(ErrorCode::invalid_data, path, " has no name for class ", index,
           "; expected an array of names, or an object or an \"id2label\" of names by index");
    }
    labels.push_back(label->get<std::string>());
  }
  return labels;
}

}  // namespace mortar::cli
