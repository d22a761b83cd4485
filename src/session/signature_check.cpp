#include "session/signature_check.hpp"

#include <algorithm>

#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

bool sizes_fit(std::span<const Dimension> declared, std::span<const std::int64_t> sizes) {
  return std::ranges::equal(declared, sizes, [](const Dimension& axis, std::int64_t size) {
    return !axis.is_fixed() || axis.size == size;
  });
}

bool fits(const ValueType& type, const TensorBase& tensor) {
  // A signature that was read from the file may leave an output's type open.
  const bool element_fits = type.element == tensor.type() || type.element == ElementType::undefined;
  return type.kind == ValueKind::tensor && element_fits &&
         (!type.shape || sizes_fit(*type.shape, tensor.shape()));
}

bool fits(const ValueType& type, const Value& value) {
  if (!value.has_value()) return type.optional;
  if (value.kind() != type.kind) return false;
  if (value.kind() == ValueKind::tensor) return fits(type, value.tensor());
  ValueType item = type.contained.front();
  if (value.kind() == ValueKind::map) {
    return value.keys().type() == type.element && value.values().type() == item.element;
  }
  item.shape.reset();  // exporters declare one item's shape for sequences whose items differ
  return std::ranges::all_of(value.items(), [&](const Value& each) { return fits(item, each); });
}

std::string_view likely_mistake(const ValueType& type, const TensorBase& tensor) {
  if (type.kind != ValueKind::tensor || !type.shape) return {};
  const std::span<const Dimension> declared = *type.shape;
  std::vector<std::int64_t> sizes(tensor.shape().begin(), tensor.shape().end());
  if (sizes_fit(declared, sizes)) return {};
  if (declared.size() == sizes.size() + 1 && sizes_fit(declared.subspan(1), sizes)) {
    return "the batch axis looks missing";
  }
  if (sizes.size() != 4) return {};
  if (sizes_fit(declared, std::vector{sizes[0], sizes[3], sizes[1], sizes[2]})) {
    return "the channels look last; this model wants them first";
  }
  if (sizes_fit(declared, std::vector{sizes[0], sizes[2], sizes[3], sizes[1]})) {
    return "the channels look first; this model wants them last";
  }
  return {};
}

std::vector<std::string> names_of(const std::vector<ValueInfo>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const ValueInfo& value : values) names.push_back(value.name);
  return names;
}

}  // namespace

std::size_t input_count(const SessionState& session) {
  return session.inputs.size() + session.overridable.size();
}

const ValueInfo& input_at(const SessionState& session, std::size_t index) {
  const std::size_t plain = session.inputs.size();
  return index < plain ? session.inputs[index] : session.overridable[index - plain];
}

std::size_t find_input(const SessionState& session, std::string_view name) {
  for (std::size_t index = 0; index < input_count(session); ++index) {
    if (input_at(session, index).name == name) return index;
  }
  std::vector<std::string> known = names_of(session.inputs);
  std::ranges::move(names_of(session.overridable), std::back_inserter(known));
  fail(ErrorCode::invalid_argument, session.name, " has no input \"", name, "\"; ",
       suggest(name, known, "its inputs"));
}

std::size_t find_output(const SessionState& session, std::string_view name) {
  const auto found = std::ranges::find(session.outputs, name, &ValueInfo::name);
  if (found == session.outputs.end()) {
    fail(ErrorCode::invalid_argument, session.name, " has no output \"", name, "\"; ",
         suggest(name, names_of(session.outputs), "its outputs"));
  }
  return static_cast<std::size_t>(found - session.outputs.begin());
}

void check_argument(const SessionState& session, std::string_view role, const ValueInfo& declared,
                    const Input& argument) {
  const TensorBase* tensor = argument.tensor;
  if (tensor == nullptr && argument.value->kind() == ValueKind::tensor) {
    tensor = &argument.value->tensor();
  }
  if (tensor != nullptr ? fits(declared.type, *tensor) : fits(declared.type, *argument.value))
    return;

  const std::string_view hint = tensor != nullptr ? likely_mistake(declared.type, *tensor) : "";
  fail(ErrorCode::invalid_argument, role, " \"", declared.name, "\" of ", session.name, " expects ",
       declared.type, ", got ", tensor != nullptr ? describe(*tensor) : describe(*argument.value),
       hint.empty() ? "" : concat(" (", hint, ')'));
}

void refuse_output_list(const RunOptions& options, std::string_view where) {
  if (!options.outputs.empty()) {
    fail(ErrorCode::invalid_argument, "RunOptions::outputs does not apply to ", where,
         ", which has its own outputs");
  }
}

void fail_for_missing_input(const SessionState& session, const ValueInfo& input) {
  fail(ErrorCode::invalid_argument, "input \"", input.name, "\" of ", session.name,
       " is missing; it expects ", input.type);
}

}  // namespace mortar::detail
