#include "operators/definition.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace mortar::detail {
namespace {

bool same_arities(const std::vector<Slot>& a, const std::vector<Slot>& b) {
  return std::ranges::equal(a, b, {}, &Slot::arity, &Slot::arity);
}

/// Whether some node could fit both.
bool types_overlap(const Slot& a, const Slot& b) {
  return a.type == b.type || a.type == ElementType::undefined || b.type == ElementType::undefined ||
         a.arity == Arity::optional;
}

}  // namespace

Operator define_operator(std::string_view name, std::span<const Slot> slots,
                         const OperatorOptions& options, KernelMaker make_kernel) {
  const std::size_t split = name.rfind("::");
  if (split == std::string_view::npos || split == 0 || split + 2 == name.size()) {
    fail(ErrorCode::invalid_argument, "an operator's name is \"domain::Type\", got \"", name, '"');
  }
  OperatorDefinition definition{.domain = std::string(name.substr(0, split)),
                                .type = std::string(name.substr(split + 2)),
                                .options = options,
                                .make_kernel = std::move(make_kernel)};
  for (const Slot& slot : slots) {
    if (slot.role == Role::input) definition.inputs.push_back(slot);
    if (slot.role == Role::output) definition.outputs.push_back(slot);
  }
  if (options.first_version < 1 || options.first_version > options.last_version ||
      options.last_version > OperatorOptions{}.last_version) {
    fail(ErrorCode::invalid_argument, name, " has versions ", options.first_version, " to ",
         options.last_version, "; they must be a range within 1 to 1000");
  }
  if (options.infer_shapes &&
      std::ranges::count(definition.inputs, Arity::optional, &Slot::arity) > 0) {
    fail(ErrorCode::unsupported, name, " cannot have both infer_shapes and optional inputs: ",
         "some versions of ONNX Runtime crash in inference when an input is omitted");
  }
  for (const std::size_t index : options.host_inputs) {
    if (index >= definition.inputs.size()) {
      fail(ErrorCode::invalid_argument, name, " lists input ", index,
           " in host_inputs, but its kernel has ", definition.inputs.size());
    }
  }
  return OperatorAccess::wrap(std::move(definition));
}

void require_overloads(const OperatorDefinition& a, const OperatorDefinition& b) {
  if (a.options.first_version != b.options.first_version) {
    fail(ErrorCode::invalid_argument, a.name(), " is given from version ", a.options.first_version,
         " and from version ", b.options.first_version,
         ", but ONNX Runtime holds one version of an operator at a time");
  }
  if (!same_arities(a.inputs, b.inputs) || !same_arities(a.outputs, b.outputs)) {
    fail(ErrorCode::invalid_argument, "the overloads of ", a.name(),
         " must have the same inputs and outputs but for their element types");
  }
  if (a.options.provider == b.options.provider &&
      std::ranges::equal(a.inputs, b.inputs, types_overlap)) {
    fail(ErrorCode::invalid_argument, "two overloads of ", a.name(),
         " take the same inputs; the runtime chooses one by the types of its required inputs");
  }
}

const Slot& slot_at(const std::vector<Slot>& slots, std::size_t index) {
  return slots.at(std::min(index, slots.size() - 1));
}

}  // namespace mortar::detail
