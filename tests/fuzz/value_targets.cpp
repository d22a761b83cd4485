#include <algorithm>

#include <mortar/tensor_io.hpp>

#include "fuzz/targets.hpp"
#include "graph/encode.hpp"
#include "support/files.hpp"
#include "value_json.hpp"

namespace mortar::fuzz {
namespace {

bool same(const TensorBase& a, const TensorBase& b) {
  if (a.type() != b.type() || a.shape() != b.shape()) return false;
  if (!a.is<std::string>()) return std::ranges::equal(a.bytes(), b.bytes());
  return std::ranges::equal(a.view<std::string>().data(), b.view<std::string>().data());
}

/// What the command does with a value that a model hands back.
void show(const Value& value) {
  require(!to_string(value).empty(), "a value can be printed");
  attempt([&] { return cli::to_json(value); });
}

ValueType json_type(unsigned char selector) {
  ValueType tensor{.element = static_cast<ElementType>(selector % 32 % 26 + 1)};
  const auto map_from = [&](ElementType key) {
    return ValueType{.kind = ValueKind::map, .element = key, .contained = {tensor}};
  };
  const auto sequence_of = [](const ValueType& item) {
    return ValueType{.kind = ValueKind::sequence, .contained = {item}};
  };
  switch (selector / 32) {
    case 1: return {.element = tensor.element, .shape = {{"batch", 3}}};
    case 2: return {.element = tensor.element, .optional = true};
    case 3: return sequence_of(tensor);
    case 4: return map_from(ElementType::string);
    case 5: return map_from(ElementType::int64);
    case 6: return sequence_of(map_from(ElementType::int64));
    default: return tensor;
  }
}

}  // namespace

bool npy(std::string_view input) {
  const auto tensor = attempt([&] { return parse_npy(bytes_of(input)); });
  if (!tensor) return false;
  show(*tensor);
  const std::filesystem::path file =
      detail::temporary_beside(std::filesystem::temp_directory_path() / "copy.npy");
  save_npy(file, *tensor);
  const std::string saved = detail::read_file(file, "copy");
  std::filesystem::remove(file);
  require(same(*tensor, parse_npy(bytes_of(saved))), "a saved tensor reads back the same");
  return true;
}

/// The first byte chooses the message.
bool pb(std::string_view input) {
  if (input.empty()) return false;
  const auto message = static_cast<ProtoMessage>(input[0] & 3);
  const auto value = attempt([&] { return parse_pb(bytes_of(input.substr(1)), message); });
  if (!value) return false;
  show(*value);
  if (value->kind() != ValueKind::tensor) return true;
  const Value again = parse_pb(bytes_of(detail::encode_tensor(value->tensor())));
  require(same(value->tensor(), again.tensor()), "an encoded tensor reads back the same");
  return true;
}

/// The first byte chooses the type that the model declares.
bool json(std::string_view input) {
  if (input.empty()) return false;
  const ValueType type = json_type(input[0]);
  const std::vector<ValueInfo> inputs{{"x", type}, {"y", type}};
  const auto read = [&](std::string_view text) {
    return cli::parse_json(text, "input.json", {inputs[0], std::span(inputs).first(1), inputs});
  };
  const auto values = attempt([&] { return read(input.substr(1)); });
  if (!values) return false;
  for (const NamedValue& entry : *values) {
    // Members may come back in another order.
    std::string first = cli::to_json(entry.value).line();
    std::string second = cli::to_json(read(first)["x"]).line();
    if (first.find('{') != std::string::npos) {
      std::ranges::sort(first);
      std::ranges::sort(second);
    }
    require(first == second, "printed JSON reads back the same");
  }
  return true;
}

}  // namespace mortar::fuzz
