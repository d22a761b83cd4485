#include "session/carried.hpp"

#include <algorithm>
#include <optional>

#include "session/signature_check.hpp"
#include "support/named_axes.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

std::vector<Carried> by_usual_names(const SessionState& session) {
  constexpr std::string_view present = "present";
  std::vector<Carried> carried;
  for (const ValueInfo& output : session.outputs) {
    if (!output.name.starts_with(present)) continue;
    const std::string rest = output.name.substr(present.size());
    for (const ValueInfo& input : session.inputs) {
      if (input.name == "past_key_values" + rest || input.name == "past" + rest) {
        carried.push_back({&output, &input});
      }
    }
  }
  if (carried.empty()) {
    fail(ErrorCode::invalid_argument, session.name,
         " has no output \"present...\" with an input \"past...\" to match; give the loop its"
         " pairs, each an output and the input that it feeds");
  }
  return carried;
}

bool can_feed(const ValueType& output, const ValueType& input) {
  return output.element == ElementType::undefined ||
         (output.kind == input.kind && output.element == input.element);
}

std::map<std::string, Shape> shapes_of(std::span<const Input> arguments) {
  std::map<std::string, Shape> shapes;
  for (const Input& argument : arguments) {
    if (argument.tensor != nullptr) {
      shapes.emplace(argument.name, argument.tensor->shape());
    } else if (argument.value->kind() == ValueKind::tensor) {
      shapes.emplace(argument.name, argument.value->tensor().shape());
    }
  }
  return shapes;
}

struct Batch {
  std::string symbol;
  std::int64_t size;
};

/// The first axis of the model's first input that has one, unless that is fixed.
std::optional<Batch> find_batch(const SessionState& session,
                                const std::map<std::string, Shape>& shapes) {
  for (const auto& [name, type] : session.inputs) {
    const auto given = shapes.find(name);
    if (given == shapes.end() || given->second.rank() == 0) continue;
    const Dimension axis = type.shape && !type.shape->empty() ? type.shape->front() : Dimension();
    return axis.is_fixed() ? std::nullopt : std::optional(Batch{axis.symbol, given->second[0]});
  }
  return std::nullopt;
}

[[noreturn]] void fail_for_open_shape(const SessionState& session, const ValueInfo& input) {
  fail(ErrorCode::invalid_argument, "cannot tell in what shape input \"", input.name, "\" of ",
       session.name, " starts, which is ", input.type,
       "; fix each axis but the batch and the length with the session's option \"dimensions\", or"
       " give the loop a start value");
}

}  // namespace

std::vector<Carried> find_carried(const SessionState& session, const KeyValues& pairs) {
  std::vector<Carried> carried = pairs.empty() ? by_usual_names(session) : std::vector<Carried>();
  for (const auto& [output, input] : pairs) {
    if (std::ranges::count(session.outputs, output, &ValueInfo::name) == 0 &&
        std::ranges::count(session.inputs, output, &ValueInfo::name) > 0) {
      fail(ErrorCode::invalid_argument, '"', output, "\" is an input of ", session.name,
           "; a pair is an output, and then the input that it feeds");
    }
    carried.push_back({&session.outputs[find_output(session, output)],
                       &input_at(session, find_input(session, input))});
  }
  for (const auto& [output, input] : carried) {
    if (!can_feed(output->type, input->type)) {
      fail(ErrorCode::invalid_argument, "output \"", output->name, "\" of ", session.name, " is ",
           output->type, ", so it cannot feed \"", input->name, "\", which is ", input->type);
    }
    if (std::ranges::count(carried, input, &Carried::input) > 1) {
      fail(ErrorCode::invalid_argument, "two outputs feed input \"", input->name, "\" of ",
           session.name);
    }
  }
  return carried;
}

FirstShape first_shape(const SessionState& session, const ValueInfo& input,
                       std::span<const Input> arguments, std::int64_t length) {
  if (input.type.kind != ValueKind::tensor || !input.type.shape) {
    fail_for_open_shape(session, input);
  }
  const std::vector<Dimension>& axes = *input.type.shape;
  const std::map<std::string, Shape> shapes = shapes_of(arguments);
  const std::optional<Batch> batch = find_batch(session, shapes);
  // Some exporters give a cache's length the same name as the number of new tokens.
  auto named = sizes_of_named_axes(session.inputs, shapes);
  if (input.name.starts_with("past")) {
    std::erase_if(named, [&](const auto& axis) { return !batch || axis.first != batch->symbol; });
  }
  bool lacks_batch = batch && (batch->symbol.empty() ||
                               std::ranges::count(axes, batch->symbol, &Dimension::symbol) == 0);

  std::vector<std::int64_t> sizes;
  bool has_length = false;
  for (const Dimension& axis : axes) {
    if (axis.is_fixed()) {
      sizes.push_back(axis.size);
    } else if (named.contains(axis.symbol)) {
      sizes.push_back(named.at(axis.symbol));
    } else if (batch && lacks_batch && sizes.size() < 2 && !axis.symbol.starts_with("past")) {
      sizes.push_back(batch->size);  // a recurrent network has its layers before the batch
      lacks_batch = false;
    } else if (!has_length) {
      sizes.push_back(length);
      has_length = true;
    } else {
      fail_for_open_shape(session, input);
    }
  }
  return {sizes, has_length};
}

}  // namespace mortar::detail
