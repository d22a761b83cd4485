#include "session/call.hpp"

#include <algorithm>

#include <mortar/graph.hpp>

#include "session/captured_graphs.hpp"
#include "session/overlap.hpp"
#include "session/run_control.hpp"
#include "session/signature_check.hpp"
#include "support/text.hpp"
#include "value/native_value.hpp"

namespace mortar::detail {
namespace {

/// The C API cannot make an empty sequence, but a model can.
Owned<OrtValue> make_empty_sequence(const Runtime& runtime, const ValueType& item) {
  if (item.kind != ValueKind::tensor) {
    fail(ErrorCode::unsupported, "the runtime cannot take an empty sequence of ", item);
  }
  Graph graph;
  const char* name = "empty";
  graph.output(name, graph.node("SequenceEmpty", {}, {{"dtype", item.element}}));
  const Session maker = Session::from_bytes(
      graph.serialize(), {.runtime = runtime, .providers = {Cpu{}}, .threads = 1});
  const SessionState& state = *Access::state(maker);
  const OrtApi& api = state.env.api;
  return state.env.make(api.ReleaseValue, api.Run, state.handle.get(), nullptr, nullptr, nullptr,
                        std::size_t{0}, &name, std::size_t{1});
}

}  // namespace

Owned<OrtValue> to_native_input(const SessionState& session, const ValueType& declared,
                                const Value& value) {
  if (value.kind() == ValueKind::sequence && value.items().empty()) {
    return make_empty_sequence(session.runtime, declared.contained.front());
  }
  return to_native(session.env, value);
}

Call::Call(SessionState& session)
    : session_(session), runtime_copies_(!session.env.supports(Feature::zero_copy)) {
  inputs_.reserve(input_count(session));
  for (std::size_t index = 0; index < input_count(session); ++index) {
    inputs_.emplace_back(input_at(session, index));
  }
  outputs_.reserve(session.outputs.size());
  for (const ValueInfo& output : session.outputs) {
    outputs_.emplace_back(output);
    passes_through_ |= std::ranges::count(session.inputs, output.name, &ValueInfo::name) > 0 ||
                       std::ranges::count(session.overridable, output.name, &ValueInfo::name) > 0;
  }
  for (const ValueInfo& input : session.inputs) required_inputs_ += input.type.optional ? 0 : 1;
}

void Call::reset() noexcept {
  if (runtime_allocates_) {
    for (OrtValue* untaken : output_values_)
      Releaser<OrtValue>{session_.env.api.ReleaseValue}(untaken);
  }
  if (runtime_copies_) [[unlikely]] {
    for (Slot& input : inputs_) input.wrapper.reset();
    copies_into_buffers_ = false;
  }
  ++run_number_;
  required_given_ = 0;
  runtime_allocates_ = false;
  input_names_.clear();
  input_values_.clear();
  output_slots_.clear();
  output_names_.clear();
  output_values_.clear();
  copies_.clear();
}

void Call::mark_given(Slot& slot, const char* role) {
  if (slot.given_in == run_number_) [[unlikely]] {
    fail(ErrorCode::invalid_argument, role, " \"", slot.declared->name, "\" of ", session_.name,
         " is given twice");
  }
  slot.given_in = run_number_;
}

void Call::wrap(Slot& slot, const char* role, const TensorBase& tensor) {
  check_argument(session_, role, *slot.declared, tensor);
  if (!tensor.device().host_accessible()) require_device(session_, tensor.device());
  slot.wrapper = to_native(session_.env, tensor);
  slot.wrapped = tensor;
}

OrtValue* Call::convert(const Slot& slot, const Input& argument) {
  check_argument(session_, "input", *slot.declared, argument);
  if (argument.tensor != nullptr) {
    return copies_.emplace_back(to_native(session_.env, *argument.tensor)).get();
  }
  if (!argument.value->has_value()) return nullptr;
  return copies_.emplace_back(to_native_input(session_, slot.declared->type, *argument.value))
      .get();
}

void Call::add_input(std::size_t index, const Input& argument) {
  Slot& slot = inputs_[index];
  mark_given(slot, "input");
  const TensorBase* tensor = argument.tensor;
  if (tensor == nullptr && argument.value->kind() == ValueKind::tensor) {
    tensor = &argument.value->tensor();
  }
  const OrtValue* value = nullptr;
  if (tensor != nullptr && tensor->type() != ElementType::string) [[likely]] {
    if (!slot.wraps(*tensor)) wrap(slot, "input", *tensor);
    value = slot.wrapper.get();
  } else {
    slot.wrapper.reset();
    value = convert(slot, argument);
    if (value == nullptr) return;  // the runtime takes an input left out as an empty optional
  }
  if (index < session_.inputs.size() && !slot.declared->type.optional) ++required_given_;
  input_names_.push_back(slot.declared->name.c_str());
  input_values_.push_back(value);
}

void Call::add_output(std::size_t index) {
  Slot& slot = outputs_[index];
  mark_given(slot, "output");
  runtime_allocates_ = true;
  output_slots_.push_back(&slot);
  output_names_.push_back(slot.declared->name.c_str());
  output_values_.push_back(nullptr);
}

void Call::add_output(std::size_t index, const TensorBase& buffer) {
  Slot& slot = outputs_[index];
  mark_given(slot, "output");
  refuse_overlap(slot, buffer);
  if (!slot.wraps(buffer)) [[unlikely]] {
    if (buffer.type() == ElementType::string) {
      fail(ErrorCode::invalid_argument, "output \"", slot.declared->name, "\" of ", session_.name,
           " cannot go into a buffer of strings, which the runtime must allocate");
    }
    if (runtime_copies_) {
      check_argument(session_, "output", *slot.declared, buffer);
      if (!buffer.device().host_accessible()) require_device(session_, buffer.device());
      slot.wrapped = buffer;
      output_slots_.push_back(&slot);
      runtime_allocates_ = copies_into_buffers_ = true;
    } else {
      wrap(slot, "output", buffer);
    }
  }
  output_names_.push_back(slot.declared->name.c_str());
  output_values_.push_back(slot.wrapper.get());
}

// Kernels assume that they can write their output while they still read their inputs.
void Call::refuse_overlap(const Slot& output, const TensorBase& buffer) const {
  for (const std::vector<Slot>* slots : {&inputs_, &outputs_}) {
    for (const Slot& other : *slots) {
      if (other.given_in != run_number_ || other.wrapper == nullptr || &other == &output) continue;
      if (overlap(buffer, other.wrapped)) {
        fail(ErrorCode::invalid_argument, "the buffer for output \"", output.declared->name,
             "\" of ", session_.name, " overlaps that of \"", other.declared->name, '"');
      }
    }
  }
}

void Call::run(const RunOptions* options) {
  if (required_given_ != required_inputs_ || output_names_.empty()) [[unlikely]] {
    fail_for_missing();
  }
  if (session_.captured && CapturedGraphs::applies_to(options)) [[unlikely]] {
    return run_captured(options);
  }
  const auto start = [&](const OrtRunOptions* native) {
    return session_.env.api.Run(session_.handle.get(), native, input_names_.data(),
                                input_values_.data(), input_values_.size(), output_names_.data(),
                                output_names_.size(), output_values_.data());
  };
  try {
    run_under_control(session_, options, start);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::run_failed) throw;
    fail(error.code(), error.what(), describe_inputs());
  }
  if (passes_through_ && !runtime_allocates_) [[unlikely]] {
    fill_passed_through_buffers();
  } else if (copies_into_buffers_) [[unlikely]] {
    fill_buffers_by_copying();
  }
}

void Call::run_captured(const RunOptions* options) {
  std::vector<CapturedGraphs::Input> given;
  for (const Slot& input : inputs_) {
    if (input.given_in != run_number_) continue;
    if (input.wrapper == nullptr) session_.captured->refuse_kind(*input.declared);
    given.push_back({input.declared, input.wrapped});
  }
  std::vector<CapturedGraphs::Output> wanted;
  wanted.reserve(output_names_.size());
  for (const Slot* output : output_slots_) wanted.push_back({output->declared});
  for (const Slot& output : outputs_) {
    if (runtime_allocates_ || output.given_in != run_number_) continue;
    wanted.push_back({output.declared, output.wrapped});
  }
  Outputs outputs = session_.captured->run(given, wanted, options);
  if (runtime_allocates_) captured_outputs_ = std::move(outputs);
}

const Call::Slot* Call::input_passed_through_to(const Slot& output) const {
  if (!passes_through_ || output.given_in != run_number_) return nullptr;
  const auto found = std::ranges::find_if(inputs_, [&](const Slot& input) {
    return input.given_in == run_number_ && input.wrapper != nullptr &&
           input.declared->name == output.declared->name;
  });
  return found != inputs_.end() ? &*found : nullptr;
}

// For such an output the runtime hands back the input itself, and writes nothing.
void Call::fill_passed_through_buffers() {
  for (const Slot& output : outputs_) {
    const Slot* input = input_passed_through_to(output);
    if (input != nullptr) copy_into_buffer(output, input->wrapped);
  }
}

void Call::fill_buffers_by_copying() {
  const Outputs results = take_outputs();
  for (std::size_t i = 0; i < output_slots_.size(); ++i) {
    copy_into_buffer(*output_slots_[i], results[i].tensor());
  }
}

void Call::copy_into_buffer(const Slot& output, const TensorBase& result) const {
  if (result.type() != output.wrapped.type() || result.shape() != output.wrapped.shape()) {
    fail(ErrorCode::invalid_argument, "output \"", output.declared->name, "\" of ", session_.name,
         " is ", describe(result), ", but its buffer is ", describe(output.wrapped));
  }
  std::ranges::copy(result.bytes(), const_cast<std::byte*>(output.wrapped.bytes().data()));
}

Outputs Call::take_outputs() {
  if (!captured_outputs_.empty()) [[unlikely]] {
    return std::exchange(captured_outputs_, {});
  }
  const Environment& env = session_.env;
  const std::shared_ptr<const void> owner = session_.output_owner();
  std::vector<NamedValue> values;
  values.reserve(output_slots_.size());
  for (std::size_t i = 0; i < output_slots_.size(); ++i) {
    Owned<OrtValue> value(std::exchange(output_values_[i], nullptr), {env.api.ReleaseValue});
    const auto& [name, type] = *output_slots_[i]->declared;
    if (const Slot* input = input_passed_through_to(*output_slots_[i])) {
      values.emplace_back(name, input->wrapped.clone());
    } else if (type.kind == ValueKind::tensor && !type.optional) {
      values.emplace_back(name, adopt_tensor(env, std::move(value), Device::cpu(), owner));
    } else {
      values.emplace_back(name, from_native(env, std::move(value), owner));
    }
  }
  return values;
}

void Call::fail_for_missing() const {
  for (std::size_t index = 0; index < session_.inputs.size(); ++index) {
    const Slot& slot = inputs_[index];
    if (slot.given_in != run_number_ && !slot.declared->type.optional) {
      fail_for_missing_input(session_, *slot.declared);
    }
  }
  fail(ErrorCode::invalid_argument, "a run of ", session_.name, " asks for no output");
}

std::string Call::describe_inputs() const {
  std::vector<std::string> given;
  for (const Slot& slot : inputs_) {
    if (slot.given_in == run_number_ && slot.wrapper != nullptr) {
      given.push_back(concat(slot.declared->name, ": ", describe(slot.wrapped)));
    }
  }
  return given.empty() ? "" : concat("\n  The inputs were ", join(given, ", "));
}

}  // namespace mortar::detail
