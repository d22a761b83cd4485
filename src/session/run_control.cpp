#include "session/run_control.hpp"

#include "fast_cpu/listener.hpp"
#include "fast_cpu/run_keys.hpp"
#include "session/alarm.hpp"
#include "session/backend_limits.hpp"
#include "session/text_locale.hpp"
#include "support/text.hpp"

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace mortar {
using namespace detail;
namespace {

/// The arenas to shrink, as "cpu:0;gpu:0". Naming one that the session lacks is an error.
std::string arenas_of(const SessionState& session) {
  std::vector<std::string> arenas;
  if (session.options.cpu_arena) arenas.emplace_back("cpu:0");
  for (const Device device : session.devices) {
    if (device.name() == "Cuda" || device.name() == "Hip")
      arenas.push_back(concat("gpu:", device.id()));
  }
  return join(arenas, ";");
}

KeyValues config_of(const SessionState& session, const RunOptions& options) {
  KeyValues config = options.config;
  if (!options.synchronize) config.emplace("disable_synchronize_execution_providers", "1");
  if (options.release_memory) {
    config.emplace(fast_cpu::shrink_key, arenas_of(session));
  }
  return config;
}

bool asks_for_more_than_a_stop(const RunOptions& options) {
  return options.timeout || !options.adapters.empty() || options.release_memory ||
         !options.synchronize || !options.tag.empty() || options.log_level ||
         !options.config.empty();
}

Owned<OrtRunOptions> make_run_options(const SessionState& session, const RunOptions& options) {
  const Environment& env = session.env;
  const OrtApi& api = env.api;
  auto native = env.make(api.ReleaseRunOptions, api.CreateRunOptions);
  if (!options.tag.empty()) env.check(api.RunOptionsSetRunTag(native.get(), options.tag.c_str()));
  if (options.log_level) {
    env.check(
        api.RunOptionsSetRunLogSeverityLevel(native.get(), static_cast<int>(*options.log_level)));
  }
  for (const auto& [key, value] : config_of(session, options)) {
    env.check(api.AddRunConfigEntry(native.get(), key.c_str(), value.c_str()));
  }
  for (const LoraAdapter& adapter : options.adapters) {
    const auto& state = *Access::state(adapter);
    if (state.env != &env) {
      fail(ErrorCode::invalid_argument, "the LoRA adapter was loaded by ", state.env->identity.name,
           ", but ", session.name, " runs on another runtime, ", env.identity.name);
    }
    env.check(api.RunOptionsAddActiveLoraAdapter(native.get(), state.handle.get()));
  }
  return native;
}

/// Gives the run a name that no other has, and returns it. Empty if fast-cpu has no part in it.
std::string name_for_fast_cpu(const SessionState& session, OrtRunOptions* native) {
  const Environment& env = session.env;
  if (!session.report.why_not_fast_cpu.empty() || !env.supports(Feature::fast_cpu)) return {};
  static std::atomic<std::uint64_t> runs = 0;
  std::string name = concat('#', ++runs);
  env.check(env.api.AddRunConfigEntry(native, fast_cpu::run_name_key, name.c_str()));
  return name;
}

void stop_in_fast_cpu(const SessionState& session, const char* name) {
  const Environment& env = session.env;
  // The session's other providers may refuse the key, which does not keep it from fast-cpu.
  env.succeeded(
      env.api.SetEpDynamicOptions(session.handle.get(), &fast_cpu::stop_run_key, &name, 1));
}

/// The runtime puts the made-up name of a fused part before what fast-cpu says of the model's node.
std::string_view without_fused_name(std::string_view message) {
  const std::string mark = concat("Status Message: ", fast_cpu::provider_name, ": ");
  const std::size_t found = message.find(mark);
  return found == message.npos ? message : message.substr(found + mark.size());
}

[[noreturn]] void fail_as_stopped(const SessionState& session, const RunOptions& options) {
  if (options.stop.stop_requested()) {
    fail(ErrorCode::cancelled, "the run of ", session.name, " was cancelled");
  }
  fail(ErrorCode::timed_out, "the run of ", session.name, " did not end within its time limit");
}

}  // namespace

void detail::fail_run(const SessionState& session, OrtStatus* status) {
  const Environment& env = session.env;
  const bool lacking = backend_lacks(env, status);
  const Error cause = env.to_error(status, ErrorCode::run_failed);
  if (!env.supports(Feature::providers)) {
    fail(lacking ? ErrorCode::unsupported : cause.code(), env.identity.name, " cannot run ",
         session.name, ": ", cause.what());
  }
  fail(cause.code(), "the run of ", session.name, " failed: ", without_fused_name(cause.what()),
       advise_on_locale(cause.what()));
}

void detail::run_with_options(SessionState& session, const RunOptions& options,
                              const StartRun& start) {
  const bool asks_for_more = asks_for_more_than_a_stop(options);
  if (!asks_for_more && !options.stop.stop_possible()) {
    if (OrtStatus* status = start(session.default_run_options.get())) fail_run(session, status);
    return;
  }
  if (asks_for_more) session.env.require(Feature::run_options);
  if (options.stop.stop_requested() || (options.timeout && options.timeout->count() <= 0)) {
    fail_as_stopped(session, options);
  }

  const Environment& env = session.env;
  if (!env.supports(Feature::run_options)) {  // as for a load, the stop waits for the work to end
    if (OrtStatus* status = start(session.default_run_options.get())) fail_run(session, status);
    if (options.stop.stop_requested()) fail_as_stopped(session, options);
    return;
  }
  const Owned<OrtRunOptions> native = make_run_options(session, options);
  const std::string name = name_for_fast_cpu(session, native.get());
  std::atomic<bool> stopped = false;
  const auto terminate = [&] {
    stopped = true;
    env.succeeded(env.api.RunOptionsSetTerminate(native.get()));
    // Second, so that a run which fast-cpu has not yet heard of stops before its first node.
    if (!name.empty()) stop_in_fast_cpu(session, name.c_str());
  };
  OrtStatus* status = nullptr;
  {
    const std::stop_callback on_stop(options.stop, terminate);
    std::optional<Alarm> on_timeout;
    if (options.timeout) on_timeout.emplace(*options.timeout, terminate);
    status = start(native.get());
  }
#if defined(__GLIBC__)
  if (options.release_memory) malloc_trim(0);
#endif
  if (stopped) {
    env.succeeded(status);
    fail_as_stopped(session, options);
  }
  if (status != nullptr) fail_run(session, status);
}

}  // namespace mortar
