#include <mortar/binding.hpp>

#include <algorithm>

#include "session/call.hpp"
#include "session/captured_graphs.hpp"
#include "session/overlap.hpp"
#include "session/run_control.hpp"
#include "session/signature_check.hpp"
#include "support/brief_lock.hpp"
#include "support/text.hpp"
#include "value/native_memory.hpp"
#include "value/native_value.hpp"

namespace mortar {
using namespace detail;

struct Binding::State {
  struct Output {
    std::string name;
    /// Empty if each run makes a new tensor on `device`.
    Value tensor;
    Device device;
  };

  /// Throws in a forked child if another thread was using the binding, and so left it half changed.
  std::unique_lock<std::mutex> lock() {
    if (generation != process_generation()) [[unlikely]] {
      if (session->accelerated) session->require_same_process();
      if (!was_idle_at_fork()) {
        fail(ErrorCode::unsupported, "another thread was using this binding of ", session->name,
             " when the process forked; make a new one");
      }
    }
    return std::unique_lock(mutex);
  }

  bool was_idle_at_fork() {
    const BriefLock first_use(this);
    if (generation != process_generation() && std::unique_lock(mutex, std::try_to_lock)) {
      generation = process_generation();
    }
    return generation == process_generation();
  }

  void remember(Output output) {
    const auto known = std::ranges::find(outputs, output.name, &Output::name);
    if (known != outputs.end()) {
      *known = std::move(output);
    } else {
      outputs.push_back(std::move(output));
    }
  }

  void bind_to_device(const std::string& name, Device device) const {
    const Environment& env = session->env;
    env.check(env.api.BindOutputToDevice(handle.get(), name.c_str(), memory_info_of(env, device)));
  }

  /// An output may be the whole of an input, which a model that is made for it updates in place.
  void refuse_overlaps() const {
    for (const Output& output : outputs) {
      if (!output.tensor.has_value()) continue;
      const AnyTensor& buffer = output.tensor.tensor();
      const auto refuse = [&](const std::string& other) {
        fail(ErrorCode::invalid_argument, "the buffer for output \"", output.name, "\" of ",
             session->name, " overlaps that of \"", other,
             "\"; an output may share its memory only with the whole of an input");
      };
      for (const auto& [name, value] : inputs) {
        if (value.kind() != ValueKind::tensor || !overlap(buffer, value.tensor())) continue;
        const AnyTensor& input = value.tensor();
        if (input.raw_data() != buffer.raw_data() || input.byte_size() != buffer.byte_size()) {
          refuse(name);
        }
      }
      for (const Output* other = outputs.data(); other != &output; ++other) {
        if (other->tensor.has_value() && overlap(buffer, other->tensor.tensor()))
          refuse(other->name);
      }
    }
  }

  Outputs take_outputs() const {
    const Environment& env = session->env;
    std::vector<Owned<OrtValue>> values = bound_outputs(env, handle.get());
    std::vector<NamedValue> result;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Output& output = outputs[i];
      Value value = output.tensor;
      if (const Value* input = inputs.find(output.name); input != nullptr && !value.has_value()) {
        value = *input;  // the runtime would hand back its wrapper, which owns nothing
      }
      if (!value.has_value()) {
        value = from_native(env, std::move(values[i]), session->output_owner(), output.device);
      }
      result.push_back({output.name, std::move(value)});
    }
    return result;
  }

  Outputs run_captured(const RunOptions& options) const {
    std::vector<CapturedGraphs::Input> given;
    for (const auto& [name, value] : inputs) {
      const ValueInfo& declared = input_at(*session, find_input(*session, name));
      if (value.kind() != ValueKind::tensor || value.tensor().is<std::string>()) {
        session->captured->refuse_kind(declared);
      }
      given.push_back({&declared, value.tensor()});
    }
    std::vector<CapturedGraphs::Output> wanted;
    for (const auto& [name, tensor, device] : outputs) {
      wanted.push_back({&session->outputs[find_output(*session, name)], {}, device});
      if (tensor.has_value()) wanted.back().buffer = tensor.tensor();
    }
    Outputs results = session->captured->run(given, wanted, &options);
    for (const Output& output : outputs) {
      if (output.tensor.has_value()) results.set(output.name, output.tensor);
    }
    return results;
  }

  std::shared_ptr<SessionState> session;
  std::mutex mutex;
  std::atomic<unsigned> generation = process_generation();
  /// The runtime only borrows their memory.
  NamedValues inputs;
  std::vector<Output> outputs;
  Owned<OrtIoBinding> handle;
};

Binding::Binding(const Session& session) : state_(std::make_unique<State>()) {
  state_->session = Access::state(session);
  const Environment& env = state_->session->env;
  env.require(Feature::binding);
  state_->handle =
      env.make(env.api.ReleaseIoBinding, env.api.CreateIoBinding, state_->session->handle.get());
}

Binding::Binding(Binding&& other) noexcept = default;
Binding& Binding::operator=(Binding&& other) noexcept = default;
Binding::~Binding() = default;

void Binding::bind_input(std::string_view name, const Value& value) {
  SessionState& session = *state_->session;
  const ValueInfo& declared = input_at(session, find_input(session, name));
  check_argument(session, "input", declared, value);
  if (!value.has_value()) {
    fail(ErrorCode::invalid_argument, "leave input \"", name,
         "\" unbound to pass an empty optional");
  }
  if (value.kind() == ValueKind::tensor && !value.tensor().device().host_accessible()) {
    require_device(session, value.tensor().device());
  }
  const Owned<OrtValue> native = to_native_input(session, declared.type, value);
  const auto lock = state_->lock();
  const auto turn = session.take_turn();  // binding may copy to the device
  session.env.check(
      session.env.api.BindInput(state_->handle.get(), declared.name.c_str(), native.get()));
  state_->inputs.set(name, value);
}

void Binding::bind_output(std::string_view name, const AnyTensor& tensor) {
  const SessionState& session = *state_->session;
  const ValueInfo& declared = session.outputs[find_output(session, name)];
  check_argument(session, "output", declared, tensor);
  if (!tensor.device().host_accessible()) require_device(session, tensor.device());
  if (std::ranges::count(session.inputs, name, &ValueInfo::name) > 0) {
    fail(ErrorCode::invalid_argument, "output \"", name,
         "\" is also an input, which the runtime would not copy; bind it to a device");
  }
  if (tensor.is<std::string>()) {
    fail(ErrorCode::invalid_argument, "output \"", name,
         "\" holds strings, so bind it to Device::cpu()");
  }
  const auto lock = state_->lock();
  session.env.check(session.env.api.BindOutput(state_->handle.get(), declared.name.c_str(),
                                               to_native(session.env, tensor).get()));
  state_->remember({declared.name, tensor});
}

void Binding::bind_output(std::string_view name, Device device) {
  const SessionState& session = *state_->session;
  const ValueInfo& declared = session.outputs[find_output(session, name)];
  require_device(session, device);  // the runtime would bind it to the CPU without a word
  const auto lock = state_->lock();
  state_->bind_to_device(declared.name, device);
  state_->remember({declared.name, {}, device});
}

void Binding::clear_inputs() {
  const auto lock = state_->lock();
  state_->session->env.api.ClearBoundInputs(state_->handle.get());
  state_->inputs = {};
}

void Binding::clear_outputs() {
  const auto lock = state_->lock();
  state_->session->env.api.ClearBoundOutputs(state_->handle.get());
  state_->outputs.clear();
}

Outputs Binding::run(const RunOptions& options) {
  SessionState& session = *state_->session;
  refuse_output_list(options, "a Binding");
  const auto lock = state_->lock();
  for (const ValueInfo& input : session.inputs) {
    if (!input.type.optional && state_->inputs.find(input.name) == nullptr)
      fail_for_missing_input(session, input);
  }
  if (state_->outputs.empty())
    fail(ErrorCode::invalid_argument, "no output of ", session.name, " is bound");
  state_->refuse_overlaps();
  if (session.captured && CapturedGraphs::applies_to(&options))
    return state_->run_captured(options);
  // The last run's tensor would stay bound: overwritten, or refused at another shape.
  for (const State::Output& output : state_->outputs) {
    if (!output.tensor.has_value()) state_->bind_to_device(output.name, output.device);
  }
  run_under_control(session, &options, [&](const OrtRunOptions* native) {
    return session.env.api.RunWithBinding(session.handle.get(), native, state_->handle.get());
  });
  return state_->take_outputs();
}

void Binding::synchronize_inputs() {
  const Environment& env = state_->session->env;
  const auto lock = state_->lock();
  env.check(env.api.SynchronizeBoundInputs(state_->handle.get()));
}

void Binding::synchronize_outputs() {
  const Environment& env = state_->session->env;
  const auto lock = state_->lock();
  env.check(env.api.SynchronizeBoundOutputs(state_->handle.get()));
}

}  // namespace mortar
