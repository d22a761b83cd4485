#include "session/open.hpp"

#include <algorithm>

#include "model/interface.hpp"
#include "runtime/fork_locks.hpp"
#include "session/backend_limits.hpp"
#include "session/captured_graphs.hpp"
#include "session/fast_cpu_account.hpp"
#include "session/native_options.hpp"
#include "session/placement.hpp"
#include "session/shared_weights.hpp"
#include "support/float_mode.hpp"
#include "support/text.hpp"
#include "value/native_memory.hpp"
#include "value/native_value.hpp"

namespace mortar::detail {
namespace {

OrtStatus* create(const SessionState& session, const ModelSource& model,
                  const OrtSessionOptions* native, OrtSession** created) {
  const OrtApi& api = session.env.api;
  OrtEnv* env = session.env.handle();
  OrtPrepackedWeightsContainer* weights = shared_weights_of(session);
  if (!model.path.empty()) {
    if (weights == nullptr) return api.CreateSession(env, model.path.c_str(), native, created);
    return api.CreateSessionWithPrepackedWeightsContainer(env, model.path.c_str(), native, weights,
                                                          created);
  }
  const auto [data, size] = std::pair(model.bytes.data(), model.bytes.size());
  if (weights == nullptr) return api.CreateSessionFromArray(env, data, size, native, created);
  return api.CreateSessionFromArrayWithPrepackedWeightsContainer(env, data, size, native, weights,
                                                                 created);
}

enum class Loaded { yes, needs_own_threads };

Loaded load(SessionState& session, const ModelSource& model) {
  const Environment& env = session.env;
  const bool counts_on_shared_pool = env.has_shared_pool();
  const auto options = make_native_options(session, model);
  OrtSessionOptions* native = options.get();
  const std::stop_callback on_stop(session.options.stop, [&] {
    if (!env.supports(Feature::cancel_load)) return;
    env.succeeded(env.api.SessionOptionsSetLoadCancellationFlag(native, true));
  });
  if (const auto& path = session.options.save_optimized; !path.empty()) {
    env.check(env.api.SetOptimizedModelFilePath(native, path.c_str()));
  }
  const FlushDenormals mode(session.options.flush_denormals);
  const ListenToFastCpu listening(session);
  OrtSession* created = nullptr;
  OrtStatus* status = create(session, model, native, &created);
  session.handle = {created, {env.api.ReleaseSession}};
  const bool lacking = backend_lacks(env, status);
  const bool no_engine = cannot_start(session, status);
  const bool no_pool = counts_on_shared_pool && lacks_shared_pool(env, status);
  const std::string problem = status ? env.to_error(status, ErrorCode::invalid_model).what() : "";
  if (session.options.stop.stop_requested()) {
    fail(ErrorCode::cancelled, "loading ", session.name, " was cancelled");
  }
  if (no_engine) fail(ErrorCode::runtime_not_found, problem);
  if (lacking) {
    fail(ErrorCode::unsupported, env.identity.name, " cannot load ", session.name, ": ", problem);
  }
  if (no_pool) return Loaded::needs_own_threads;
  if (status != nullptr) throw LoadFailure(problem);
  return Loaded::yes;
}

template <class Count, class Name, class Type>
std::vector<ValueInfo> read_signature(const SessionState& session, Count count, Name name,
                                      Type type) {
  const Environment& env = session.env;
  const OrtSession* handle = session.handle.get();
  std::vector<ValueInfo> values(env.get<std::size_t>(count, handle));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = {env.get_text(name, handle, i),
                 read_type(env, env.make(env.api.ReleaseTypeInfo, type, handle, i).get())};
  }
  return values;
}

void read_signatures(SessionState& session) {
  const OrtApi& api = session.env.api;
  session.inputs = read_signature(session, api.SessionGetInputCount, api.SessionGetInputName,
                                  api.SessionGetInputTypeInfo);
  session.outputs = read_signature(session, api.SessionGetOutputCount, api.SessionGetOutputName,
                                   api.SessionGetOutputTypeInfo);
  std::size_t count = 0;
  if (session.env.succeeded(
          api.SessionGetOverridableInitializerCount(session.handle.get(), &count))) {
    session.overridable = read_signature(session, api.SessionGetOverridableInitializerCount,
                                         api.SessionGetOverridableInitializerName,
                                         api.SessionGetOverridableInitializerTypeInfo);
  }
}

/// Other backends have no metadata, drop the names of axes and list weights as inputs.
void describe_from_file(SessionState& session, const ModelSource& model) {
  std::optional<ModelInterface> declared = model.read(read_interface);
  if (!declared) return;
  session.inputs = std::move(declared->inputs);
  session.outputs = std::move(declared->outputs);
  session.metadata = std::move(declared->metadata);
  require_value_kinds(session);
}

bool can_allocate_on(const SessionState& session, Device device) {
  const Environment& env = session.env;
  try {
    env.make(env.api.ReleaseAllocator, env.api.CreateAllocator, session.handle.get(),
             memory_info_of(env, device));
    return true;
  } catch (const Error&) {  // also where an older runtime does not know the memory's name
    return false;
  }
}

void find_devices(SessionState& session) {
  for (const ActiveProvider& provider : session.providers) {
    for (const Device device : provider.devices) {
      const bool is_new =
          std::ranges::count(session.devices, device) == 0 && device != Device::cpu();
      if (is_new && can_allocate_on(session, device)) session.devices.push_back(device);
    }
  }
  session.devices.push_back(Device::cpu());
}

}  // namespace

std::shared_ptr<SessionState> open_session(const ModelSource& model,
                                           const SessionOptions& options) {
  const DelayFork delay;
  auto session = std::make_shared<SessionState>(*options.runtime);
  Environment& env = session->env;
  session->name = options.name;
  session->options = options;
  session->options.verify.reset();
  if (env.is_other_backend()) describe_from_file(*session, model);
  if (load(*session, model) == Loaded::needs_own_threads) {
    env.forget_shared_pool();
    return open_session(model, options);
  }
  session->options.external_files.clear();
  if (!session->metadata) read_signatures(*session);
  session->report.runtime = env.identity.name;
  report_providers(*session);
  find_devices(*session);
  session->captured = CapturedGraphs::of(*session);
  OrtRunOptions* run_options = nullptr;
  env.succeeded(env.api.CreateRunOptions(&run_options));
  session->default_run_options = {run_options, {env.api.ReleaseRunOptions}};
  return session;
}

}  // namespace mortar::detail
