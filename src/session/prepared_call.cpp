#include <mortar/session.hpp>

#include <algorithm>
#include <numeric>

#include "session/call.hpp"
#include "session/signature_check.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;
namespace {

template <class Find>
std::vector<std::size_t> resolve(const SessionState& session, const std::vector<std::string>& names,
                                 std::size_t count, Find find) {
  std::vector<std::size_t> indices(names.empty() ? count : names.size());
  std::iota(indices.begin(), indices.end(), 0);
  for (std::size_t i = 0; i < names.size(); ++i) indices[i] = find(session, names[i]);
  return indices;
}

template <class Argument>
void require_positional(const SessionState& session, std::span<const Argument> arguments,
                        std::size_t expected, const char* role) {
  if (arguments.size() != expected) [[unlikely]] {
    fail(ErrorCode::invalid_argument, "this call of ", session.name, " was prepared for ", expected,
         ' ', role, expected == 1 ? "" : "s", ", got ", arguments.size());
  }
  for (const Argument& argument : arguments) {
    if (!argument.name.empty()) [[unlikely]] {
      fail(ErrorCode::invalid_argument,
           "a prepared call takes its arguments by position, got the name \"", argument.name, '"');
    }
  }
}

}  // namespace

struct PreparedCall::State {
  State(std::shared_ptr<SessionState> owner, std::vector<std::size_t> input_indices,
        std::vector<std::size_t> output_indices)
      : session(std::move(owner)),
        inputs(std::move(input_indices)),
        outputs(std::move(output_indices)),
        call(*session) {}

  void add_inputs(std::span<const Input> arguments) {
    require_positional(*session, arguments, inputs.size(), "input");
    for (std::size_t i = 0; i < inputs.size(); ++i) call.add_input(inputs[i], arguments[i]);
  }

  Outputs run(std::span<const Input> arguments, const RunOptions* options) {
    start_afresh();
    const CallScope scope(call);
    add_inputs(arguments);
    for (const std::size_t index : outputs) call.add_output(index);
    call.run(options);
    return call.take_outputs();
  }

  void run(std::span<const Input> arguments, std::span<const OutputBuffer> buffers,
           const RunOptions* options) {
    if (repeats_last_run(arguments, buffers)) return call.run(options);
    start_afresh();
    add_inputs(arguments);
    require_positional(*session, buffers, outputs.size(), "output");
    for (std::size_t i = 0; i < outputs.size(); ++i)
      call.add_output(outputs[i], *buffers[i].tensor);
    holds_last_run = call.is_repeatable();
    if (holds_last_run) return call.run(options);
    const CallScope scope(call);
    call.run(options);
  }

  void start_afresh() {
    holds_last_run = false;
    call.reset();
  }

  bool repeats_last_run(std::span<const Input> arguments,
                        std::span<const OutputBuffer> buffers) const {
    const auto same_input = [&](std::size_t index, const Input& input) {
      return input.name.empty() && input.tensor != nullptr && call.has_input(index, *input.tensor);
    };
    const auto same_output = [&](std::size_t index, const OutputBuffer& buffer) {
      return buffer.name.empty() && call.has_output(index, *buffer.tensor);
    };
    return holds_last_run && std::ranges::equal(inputs, arguments, same_input) &&
           std::ranges::equal(outputs, buffers, same_output);
  }

  std::shared_ptr<SessionState> session;
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  Call call;
  bool holds_last_run = false;
};

PreparedCall Session::prepare(const std::vector<std::string>& inputs,
                              const std::vector<std::string>& outputs) const {
  const SessionState& session = *state_;
  auto state = std::make_unique<PreparedCall::State>(
      state_, resolve(session, inputs, session.inputs.size(), find_input),
      resolve(session, outputs, session.outputs.size(), find_output));
  for (std::size_t index = 0; index < session.inputs.size(); ++index) {
    if (!session.inputs[index].type.optional && std::ranges::count(state->inputs, index) == 0) {
      fail_for_missing_input(session, session.inputs[index]);
    }
  }
  return PreparedCall(std::move(state));
}

PreparedCall::PreparedCall(std::unique_ptr<State> state) : state_(std::move(state)) {}
PreparedCall::PreparedCall(const PreparedCall& other)
    : state_(std::make_unique<State>(other.state_->session, other.state_->inputs,
                                     other.state_->outputs)) {}
PreparedCall::PreparedCall(PreparedCall&& other) noexcept = default;
PreparedCall::~PreparedCall() = default;

PreparedCall& PreparedCall::operator=(PreparedCall other) noexcept {
  state_.swap(other.state_);
  return *this;
}

Outputs PreparedCall::run(ArgumentList<Input> inputs) {
  return state_->run(inputs.items(), nullptr);
}

Outputs PreparedCall::run(ArgumentList<Input> inputs, const RunOptions& options) {
  refuse_output_list(options, "a prepared call");
  return state_->run(inputs.items(), &options);
}

void PreparedCall::run(ArgumentList<Input> inputs, OutputBuffers outputs) {
  state_->run(inputs.items(), outputs.items(), nullptr);
}

void PreparedCall::run(ArgumentList<Input> inputs, OutputBuffers outputs,
                       const RunOptions& options) {
  refuse_output_list(options, "a prepared call");
  state_->run(inputs.items(), outputs.items(), &options);
}

}  // namespace mortar
