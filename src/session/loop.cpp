#include <mortar/loop.hpp>

#include <algorithm>
#include <optional>

#include <mortar/binding.hpp>

#include "session/carried.hpp"
#include "session/signature_check.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;
namespace {

/// The input by which a merged decoder chooses between its first run and a step.
constexpr std::string_view branch_input = "use_cache_branch";

Value borrow(const Input& argument) {
  if (argument.tensor == nullptr) return *argument.value;
  const TensorBase& tensor = *argument.tensor;
  return AnyTensor(tensor.type(), tensor.shape(), const_cast<void*>(tensor.raw_data()), nullptr,
                   tensor.device());
}

bool is_empty(const Value& value) {
  return value.kind() == ValueKind::tensor ? value.tensor().size() == 0 : !value.has_value();
}

/// Whether an open axis after the batch has that size.
bool is_full_length(const ValueType& type, std::span<const std::int64_t> sizes, std::int64_t size) {
  for (std::size_t axis = 1; type.shape && axis < sizes.size(); ++axis) {
    if (sizes[axis] == size && !(*type.shape)[axis].is_fixed()) return true;
  }
  return false;
}

struct Slot : Carried {
  Value start{};
  Value value{};
  /// Whether `value` is also the output's buffer. If not, nothing ever writes to it.
  bool in_place = false;
  /// Whether `value` is only the zeros that the loop started it with.
  bool is_blank = false;
};

}  // namespace

struct Loop::State {
  State(const Session& model, std::int64_t length) : session(model), capacity(length) {
    const Device first = core().devices.front();
    if (!first.host_accessible()) device = first;
  }

  const SessionState& core() const { return *Access::state(session); }

  Slot* slot_of(std::string_view input) {
    const auto found =
        std::ranges::find_if(slots, [&](const Slot& slot) { return slot.input->name == input; });
    return found != slots.end() ? &*found : nullptr;
  }

  /// Strings and sequences have no other home than the host.
  Device home_of(const ValueType& type) const {
    const bool numbers = type.kind == ValueKind::tensor && type.element != ElementType::string;
    return numbers && !type.optional ? device : Device::cpu();
  }

  Value copy_of(const Value& value) const {
    if (value.kind() != ValueKind::tensor) return value;
    const AnyTensor& tensor = value.tensor();
    if (tensor.device().host_accessible()) return tensor.clone();
    return session.allocator(tensor.device()).upload(tensor);
  }

  Value copy_on_host(const Value& value) const {
    if (value.kind() != ValueKind::tensor || value.tensor().device().host_accessible()) {
      return copy_of(value);
    }
    return session.allocator(value.tensor().device()).download(value.tensor());
  }

  /// A copy that is the loop's own, since the caller may go on to change the original.
  void set(Slot& slot, const Value& value) const {
    check_argument(core(), "input", *slot.input, value);
    slot.in_place = slot.is_blank = false;
    if (capacity > 0 && value.kind() == ValueKind::tensor) {
      const AnyTensor& tensor = value.tensor();
      std::vector<std::int64_t> sizes(tensor.shape().begin(), tensor.shape().end());
      if (const auto length = std::ranges::find(sizes, 0); length != sizes.end()) {
        *length = capacity;
        return make_buffer(slot, sizes);
      }
      slot.in_place = is_full_length(slot.input->type, sizes, capacity);
    }
    slot.value = slot.in_place ? session.allocator(device).upload(value.tensor()) : copy_of(value);
  }

  void make_buffer(Slot& slot, const Shape& shape) const {
    const AnyTensor zeros(slot.input->type.element, shape);
    slot.value = device == Device::cpu() ? zeros : session.allocator(device).upload(zeros);
    slot.in_place = slot.is_blank = true;
  }

  void begin(Slot& slot, std::span<const Input> arguments) const {
    const ValueType& type = slot.input->type;
    if (slot.start.has_value()) return set(slot, slot.start);
    if (type.optional) return;
    if (type.kind == ValueKind::sequence) return set(slot, Value::sequence({}));
    const auto [shape, has_length] = first_shape(core(), *slot.input, arguments, capacity);
    if (capacity > 0 && has_length) return make_buffer(slot, shape);
    slot.value = AnyTensor(type.element, shape);
    slot.is_blank = true;
  }

  /// Each with its name. Positions count the inputs that are not carried.
  std::vector<Input> named(const Inputs& inputs) {
    std::vector<Input> arguments;
    if (const NamedValues* values = inputs.named()) {
      for (const auto& [name, value] : *values) arguments.emplace_back(name, value);
    }
    auto next = core().inputs.begin();
    for (Input argument : inputs.items()) {
      for (; argument.name.empty(); ++next) {
        if (next == core().inputs.end()) {
          fail(ErrorCode::invalid_argument, "too many inputs for this loop of ", core().name);
        }
        if (slot_of(next->name) == nullptr) argument.name = next->name;
      }
      find_input(core(), argument.name);
      if (std::ranges::count(arguments, argument.name, &Input::name) > 0) {
        fail(ErrorCode::invalid_argument, "input \"", argument.name, "\" of ", core().name,
             " is given twice");
      }
      arguments.push_back(argument);
    }
    return arguments;
  }

  /// The state that this run reads. What the caller gave for it is taken out of `arguments`.
  std::vector<Slot> state_for(std::vector<Input>& arguments) {
    std::vector<Value> given(slots.size());
    std::erase_if(arguments, [&](const Input& argument) {
      const Slot* slot = slot_of(argument.name);
      if (slot != nullptr) given[static_cast<std::size_t>(slot - slots.data())] = borrow(argument);
      return slot != nullptr;
    });
    std::vector<Slot> state = slots;
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (given[i].has_value()) {
        set(state[i], given[i]);
      } else if (!started) {
        begin(state[i], arguments);
      }
    }
    return state;
  }

  void check_first_arguments(std::span<const Input> arguments) {
    for (const ValueInfo& input : core().inputs) {
      const auto given = std::ranges::find(arguments, input.name, &Input::name);
      if (given != arguments.end()) {
        check_argument(core(), "input", input, *given);
      } else if (!input.type.optional && input.name != branch_input && !slot_of(input.name)) {
        fail_for_missing_input(core(), input);
      }
    }
  }

  /// `options` names the outputs that are not carried.
  Outputs run_plain(const std::vector<Input>& arguments, std::span<const Slot> state,
                    RunOptions options) const {
    for (const Slot& slot : state) options.outputs.push_back(slot.output->name);
    return session.run(arguments, options);
  }

  Outputs run_bound(std::span<const Input> arguments, std::span<const Slot> state,
                    RunOptions options) const {
    Binding binding(session);
    for (const Input& argument : arguments) {
      const Value value = borrow(argument);
      const bool is_output =
          std::ranges::count(core().outputs, argument.name, &ValueInfo::name) > 0;
      if (value.has_value()) binding.bind_input(argument.name, is_output ? copy_of(value) : value);
    }
    for (const std::string& name : std::exchange(options.outputs, {})) {
      binding.bind_output(name, Device::cpu());
    }
    for (const Slot& slot : state) {
      if (slot.in_place) {
        binding.bind_output(slot.output->name, slot.value.tensor());
      } else {
        binding.bind_output(slot.output->name, home_of(slot.output->type));
      }
    }
    try {
      return binding.run(options);
    } catch (const Error& error) {
      if (capacity == 0 || error.code() != ErrorCode::run_failed) throw;
      fail(
          error.code(), error.what(), "\nThe loop has a capacity of ", capacity,
          ". It must hold every position, and the model must be able to write its cache in place.");
    }
  }

  Outputs run(const Inputs& inputs, RunOptions options) {
    std::vector<Input> arguments = named(inputs);
    if (!started) check_first_arguments(arguments);
    std::vector<Slot> state = state_for(arguments);
    for (const Slot& slot : state) arguments.emplace_back(slot.input->name, slot.value);

    const auto holds_something = [](const Slot& slot) {
      return !slot.is_blank && !is_empty(slot.value);
    };
    const bool merged = std::ranges::count(core().inputs, branch_input, &ValueInfo::name) > 0;
    const Tensor<bool> has_cache({1}, {std::ranges::any_of(state, holds_something)});
    if (merged && std::ranges::count(arguments, branch_input, &Input::name) == 0) {
      arguments.emplace_back(branch_input, has_cache);
    }

    const std::vector<std::string> wanted = options.outputs.empty() ? results : options.outputs;
    options.outputs = wanted;
    std::erase_if(options.outputs, [&](const std::string& name) { return is_carried(name); });
    const Outputs outputs = capacity > 0 || device != Device::cpu()
                                ? run_bound(arguments, state, std::move(options))
                                : run_plain(arguments, state, std::move(options));

    for (Slot& slot : state) {
      const Value& next = outputs[slot.output->name];
      // A merged decoder's step gives empty tensors for the encoder's cache, which has not changed.
      if (!merged || !is_empty(next)) slot.value = next;
      slot.is_blank = false;
    }
    Outputs returned;
    for (const std::string& name : wanted) {
      returned.set(name, is_carried(name) ? copy_on_host(outputs[name]) : outputs[name]);
    }
    slots = std::move(state);
    started = true;
    return returned;
  }

  bool is_carried(std::string_view output) const {
    return std::ranges::any_of(slots,
                               [&](const Slot& slot) { return slot.output->name == output; });
  }

  Session session;
  std::int64_t capacity;
  Device device;
  std::vector<Slot> slots;
  /// The outputs that are not carried.
  std::vector<std::string> results;
  bool started = false;
};

Loop::Loop(const Session& session, const LoopOptions& options)
    : state_(std::make_unique<State>(session, options.capacity)) {
  const SessionState& core = state_->core();
  if (options.capacity < 0) {
    fail(ErrorCode::invalid_argument, "the capacity is ", options.capacity, "; expected 0 or more");
  }
  if (options.capacity > 0) core.env.require(Feature::binding);
  for (const Carried& pair : find_carried(core, options.pairs)) state_->slots.push_back({pair});
  for (const ValueInfo& output : core.outputs) {
    if (!state_->is_carried(output.name)) state_->results.push_back(output.name);
  }
  for (const auto& [name, value] : options.start) {
    const ValueInfo& input = input_at(core, find_input(core, name));
    Slot* slot = state_->slot_of(name);
    if (slot == nullptr) {
      fail(ErrorCode::invalid_argument, "input \"", name, "\" of ", core.name,
           " has a start value, but no output feeds it");
    }
    check_argument(core, "input", input, value);
    slot->start = state_->copy_of(value);
  }
}

Loop::Loop(const Loop& other) : state_(std::make_unique<State>(*other.state_)) {
  for (Slot& slot : state_->slots) {
    if (slot.in_place) slot.value = state_->copy_of(slot.value);
  }
}

Loop::Loop(Loop&& other) noexcept = default;
Loop::~Loop() = default;

Loop& Loop::operator=(Loop other) noexcept {
  state_.swap(other.state_);
  return *this;
}

Outputs Loop::run(Inputs inputs, const RunOptions& options) { return state_->run(inputs, options); }

void Loop::reset() noexcept {
  for (Slot& slot : state_->slots) {
    slot.value = {};
    slot.in_place = false;
  }
  state_->started = false;
}

NamedValues Loop::state() const {
  if (!state_->started) return {};
  std::vector<NamedValue> values;
  values.reserve(state_->slots.size());
  for (const Slot& slot : state_->slots) values.push_back({slot.input->name, slot.value});
  return values;
}

}  // namespace mortar
