#pragma once

#include <functional>

#include "session/state.hpp"
#include "support/float_mode.hpp"

namespace mortar {

struct LoraAdapter::State {
  const detail::Environment* env;
  detail::Owned<OrtLoraAdapter> handle;
};

namespace detail {

using StartRun = std::function<OrtStatus*(const OrtRunOptions*)>;

void run_with_options(SessionState& session, const RunOptions& options, const StartRun& start);

[[noreturn]] void fail_run(const SessionState& session, OrtStatus* status);

/// Calls `start` with the runtime's form of `options`, which may be null, and throws if it fails.
template <class Start>
void run_under_control(SessionState& session, const RunOptions* options, const Start& start) {
  session.require_same_process();
  const auto in_turn = [&](const OrtRunOptions* native) {
    const auto turn = session.take_turn();
    const FlushDenormals mode(session.flushes_denormals);
    return start(native);
  };
  if (options != nullptr) return run_with_options(session, *options, std::cref(in_turn));
  if (OrtStatus* status = in_turn(session.default_run_options.get())) [[unlikely]] {
    fail_run(session, status);
  }
}

}  // namespace detail
}  // namespace mortar
