#include "operators/registration.hpp"

#include <algorithm>
#include <atomic>

#include "operators/kernel_node.hpp"
#include "operators/shape_inference.hpp"
#include "support/text.hpp"
#include "support/version.hpp"
#include "value/native_type.hpp"

namespace mortar::detail {
namespace {

using Entry = OperatorRegistration::Entry;

/// The OrtCustomOp fields that are filled in are those of this version.
constexpr int oldest_operator_api = 17;

const Entry& entry_of(const OrtCustomOp* op) { return *static_cast<const Entry*>(op); }
const OperatorDefinition& defined_by(const OrtCustomOp* op) { return *entry_of(op).definition; }

template <std::vector<Slot> OperatorDefinition::* Slots>
struct SlotCallbacks {
  static std::size_t ORT_API_CALL count(const OrtCustomOp* op) {
    return (defined_by(op).*Slots).size();
  }

  static ONNXTensorElementDataType ORT_API_CALL type(const OrtCustomOp* op, std::size_t index) {
    return to_native(slot_at(defined_by(op).*Slots, index).type);
  }

  static OrtCustomOpInputOutputCharacteristic ORT_API_CALL arity(const OrtCustomOp* op,
                                                                 std::size_t index) {
    const Arity arity = slot_at(defined_by(op).*Slots, index).arity;
    if (arity == Arity::one) return INPUT_OUTPUT_REQUIRED;
    return arity == Arity::optional ? INPUT_OUTPUT_OPTIONAL : INPUT_OUTPUT_VARIADIC;
  }
};

/// Untyped inputs may differ from each other, unless an output takes its type from them.
int ORT_API_CALL inputs_are_of_one_type(const OrtCustomOp* op) {
  const auto untyped = [](const Slot& slot) { return slot.type == ElementType::undefined; };
  const OperatorDefinition& definition = defined_by(op);
  return !untyped(definition.inputs.back()) || std::ranges::any_of(definition.outputs, untyped);
}

OrtMemType ORT_API_CALL input_memory(const OrtCustomOp* op, std::size_t index) {
  const std::vector<std::size_t>& on_host = defined_by(op).options.host_inputs;
  return std::ranges::count(on_host, index) > 0 ? OrtMemTypeCPUInput : OrtMemTypeDefault;
}

OrtStatus* ORT_API_CALL create_kernel(const OrtCustomOp* op, const OrtApi* /*table*/,
                                      const OrtKernelInfo* handle, void** kernel) noexcept {
  const Entry& entry = entry_of(op);
  std::string where;
  try {
    const KernelInfo info = OperatorAccess::kernel_info(*entry.api, handle);
    where = concat("node \"", info.node_name(), "\" (", entry.definition->name(), "): ");
    check_shapes(*entry.definition, info);
    *kernel = new KernelNode(*entry.api, *entry.definition, info);
    return nullptr;
  } catch (...) {
    return entry.api->current_failure(where);
  }
}

OrtStatus* ORT_API_CALL infer(const OrtCustomOp* op, OrtShapeInferContext* context) noexcept {
  const Entry& entry = entry_of(op);
  try {
    infer_shapes(*entry.api, entry.overloads, context);
  } catch (...) {  // NOLINT(bugprone-empty-catch): check_shapes reports it
  }
  return nullptr;
}

bool can_infer(const Operator& overload) {
  return static_cast<bool>(definition_of(overload).options.infer_shapes);
}

OrtCustomOp callbacks(std::span<const Operator> overloads) {
  using Inputs = SlotCallbacks<&OperatorDefinition::inputs>;
  using Outputs = SlotCallbacks<&OperatorDefinition::outputs>;
  using Op = const OrtCustomOp*;
  OrtCustomOp op{};
  op.version = oldest_operator_api;
  op.GetName = [](Op self) { return defined_by(self).type.c_str(); };
  op.GetExecutionProviderType = [](Op self) { return defined_by(self).options.provider.c_str(); };
  op.GetStartVersion = [](Op self) { return defined_by(self).options.first_version; };
  op.GetEndVersion = [](Op self) { return defined_by(self).options.last_version; };

  op.GetInputTypeCount = Inputs::count;
  op.GetInputType = Inputs::type;
  op.GetInputCharacteristic = Inputs::arity;
  op.GetInputMemoryType = input_memory;
  op.GetVariadicInputMinArity = [](Op) { return 1; };
  op.GetVariadicInputHomogeneity = inputs_are_of_one_type;

  op.GetOutputTypeCount = Outputs::count;
  op.GetOutputType = Outputs::type;
  op.GetOutputCharacteristic = Outputs::arity;
  op.GetVariadicOutputMinArity = [](Op) { return 1; };
  op.GetVariadicOutputHomogeneity = [](Op) { return 1; };

  op.CreateKernelV2 = create_kernel;
  op.KernelComputeV2 = [](void* kernel, OrtKernelContext* context) {
    return static_cast<const KernelNode*>(kernel)->compute(context);
  };
  op.KernelDestroy = [](void* kernel) { delete static_cast<KernelNode*>(kernel); };
  if (std::ranges::any_of(overloads, can_infer)) op.InferOutputShapeFn = infer;
  return op;
}

}  // namespace

OperatorRegistration::OperatorRegistration(const OperatorApi& api,
                                           std::span<const Operator> operators)
    : api_(api) {
  for (const Operator& added : operators) {
    std::vector<Operator>& overloads = overloads_[definition_of(added).name()];
    for (const Operator& other : overloads)
      require_overloads(definition_of(other), definition_of(added));
    overloads.push_back(added);
  }
  for (const auto& [name, overloads] : overloads_) {
    const std::string& domain = definition_of(overloads.front()).domain;
    if (!domains_.contains(domain)) {
      auto* made = api.get<OrtCustomOpDomain*>(api.table.CreateCustomOpDomain, domain.c_str());
      domains_.try_emplace(domain, made, api.table.ReleaseCustomOpDomain);
    }
    for (const Operator& overload : overloads) {
      entries_.push_back({callbacks(overloads), &api_, &definition_of(overload), overloads});
      api.check(api.table.CustomOpDomain_Add(domains_.at(domain).get(), &entries_.back()));
    }
  }
}

void OperatorRegistration::add_to(OrtSessionOptions* options) const {
  for (const auto& [name, domain] : domains_) {
    api_.check(api_.table.AddCustomOpDomain(options, domain.get()));
  }
}

namespace {

/// A library is never told when a session ends, so each runtime's registration stays for good. No
/// lock is taken, which a forked child could find held; threads that race make one each.
const OperatorRegistration& registration_of(const OperatorApi& api,
                                            std::vector<Operator> (*list)()) {
  struct Made {
    const OrtApi* table;
    std::vector<Operator> (*list)();
    OperatorRegistration registration;
    const Made* next;
  };
  static std::atomic<const Made*> newest = nullptr;
  for (const Made* made = newest; made != nullptr; made = made->next) {
    if (made->table == &api.table && made->list == list) return made->registration;
  }
  auto* added = new Made{&api.table, list, OperatorRegistration(api, list()), newest};
  while (!newest.compare_exchange_weak(added->next, added)) {
  }
  return added->registration;
}

}  // namespace

OrtStatus* register_library(OrtSessionOptions* options, const OrtApiBase* base,
                            std::vector<Operator> (*list)()) noexcept {
  const int version = std::clamp(api_offered_by(base->GetVersionString(), oldest_operator_api), 1,
                                 newest_operator_api);
  const OperatorApi api{*base->GetApi(static_cast<std::uint32_t>(version)), version};
  try {
    if (version < oldest_operator_api) {
      fail(ErrorCode::unsupported, "this operator library needs ONNX Runtime 1.",
           oldest_operator_api, " or later, not ", base->GetVersionString());
    }
    registration_of(api, list).add_to(options);
    return nullptr;
  } catch (...) {
    return api.current_failure();
  }
}

}  // namespace mortar::detail
