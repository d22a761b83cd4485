// Session's ways to run: by name or position, into buffers, and in the background.

#include <mortar/session.hpp>

#include "runtime/logging.hpp"
#include "session/background.hpp"
#include "session/call.hpp"
#include "session/signature_check.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;
namespace {

/// The session's spare call, or a new one while another thread has that.
class BorrowedCall {
 public:
  explicit BorrowedCall(SessionState& session)
      : session_(session), call_(session.spare_call.exchange(nullptr)) {
    if (call_ == nullptr) call_ = new Call(session);
  }
  BorrowedCall(const BorrowedCall&) = delete;
  BorrowedCall& operator=(const BorrowedCall&) = delete;
  ~BorrowedCall() {
    call_->reset();
    delete session_.spare_call.exchange(call_);
  }

  Call& operator*() const { return *call_; }
  Call* operator->() const { return call_; }

 private:
  SessionState& session_;
  Call* call_;
};

std::size_t by_position(const SessionState& session, std::size_t position, std::size_t count,
                        const char* role) {
  if (position >= count) {
    fail(ErrorCode::invalid_argument, "too many ", role, "s: ", session.name, " has ", count);
  }
  return position;
}

void add_inputs(const SessionState& session, Call& call, const Inputs& inputs) {
  if (const NamedValues* named = inputs.named()) {
    for (const auto& [name, value] : *named) call.add_input(find_input(session, name), value);
  }
  std::size_t position = 0;
  for (const Input& input : inputs.items()) {
    call.add_input(input.name.empty()
                       ? by_position(session, position++, session.inputs.size(), "input")
                       : find_input(session, input.name),
                   input);
  }
}

Outputs run_for_outputs(SessionState& session, const Inputs& inputs, const RunOptions* options) {
  const BorrowedCall call(session);
  add_inputs(session, *call, inputs);
  if (options != nullptr && !options->outputs.empty()) {
    for (const std::string& name : options->outputs) call->add_output(find_output(session, name));
  } else {
    for (std::size_t index = 0; index < session.outputs.size(); ++index) call->add_output(index);
  }
  call->run(options);
  return call->take_outputs();
}

/// A run that owns all that it needs, and keeps a promise.
struct BackgroundRun {
  void run(const std::stop_token& exiting) noexcept {
    try {
      std::stop_source either;
      const auto stop = [&] { either.request_stop(); };
      const std::stop_callback on_request(options.stop, stop);
      const std::stop_callback on_exit(exiting, stop);
      options.stop = either.get_token();
      if (options.timeout) *options.timeout -= std::chrono::steady_clock::now() - queued;
      promise.set_value(session.run(inputs, options));
    } catch (...) {
      promise.set_exception(std::current_exception());
    }
  }

  Session session;
  NamedValues inputs;
  RunOptions options;
  std::promise<Outputs> promise;
  std::chrono::steady_clock::time_point queued = std::chrono::steady_clock::now();
};

}  // namespace

Outputs Session::run(Inputs inputs) const { return run_for_outputs(*state_, inputs, nullptr); }

Outputs Session::run(Inputs inputs, const RunOptions& options) const {
  return run_for_outputs(*state_, inputs, &options);
}

void Session::run_into(Inputs inputs, OutputBuffers outputs, const RunOptions& options) const {
  SessionState& session = *state_;
  refuse_output_list(options, "run_into");
  const BorrowedCall call(session);
  add_inputs(session, *call, inputs);
  std::size_t position = 0;
  for (const OutputBuffer& output : outputs.items()) {
    call->add_output(output.name.empty()
                         ? by_position(session, position++, session.outputs.size(), "output")
                         : find_output(session, output.name),
                     *output.tensor);
  }
  call->run(&options);
}

std::future<Outputs> Session::run_async(NamedValues inputs, RunOptions options) const {
  const auto job =
      std::make_shared<BackgroundRun>(BackgroundRun{*this, std::move(inputs), std::move(options)});
  std::future<Outputs> result = job->promise.get_future();
  run_in_background([job](const std::stop_token& exiting) { job->run(exiting); });
  return result;
}

void Session::run_async(NamedValues inputs, RunOptions options,
                        std::function<void(std::future<Outputs>)> done) const {
  if (!done) fail(ErrorCode::invalid_argument, "run_async was given an empty callback");
  const auto job =
      std::make_shared<BackgroundRun>(BackgroundRun{*this, std::move(inputs), std::move(options)});
  run_in_background([job, done = std::move(done)](const std::stop_token& exiting) {
    job->run(exiting);
    if (exiting.stop_requested()) return;  // what the callback uses may be gone
    const SessionState& session = *Access::state(job->session);
    const auto report = [&](std::string_view what) {
      deliver({LogLevel::error,
               "mortar",
               session.name,
               {},
               concat("run_async's callback threw: ", what)},
              &session.options.log_handler);
    };
    try {
      done(job->promise.get_future());
    } catch (const std::exception& error) {
      report(error.what());
    } catch (...) {
      report("an unknown exception");
    }
  });
}

}  // namespace mortar
