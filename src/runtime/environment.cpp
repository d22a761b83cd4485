#include "runtime/environment.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/fork_locks.hpp"
#include "runtime/hooked_thread.hpp"
#include "runtime/logging.hpp"
#include "support/brief_lock.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

/// Needs the StartUpLock.
std::vector<Environment*>& environments() {
  static auto& all = *new std::vector<Environment*>;
  return all;
}

ThreadPoolOptions with_thread_count(ThreadPoolOptions pool) {
  if (pool.threads < 0) {
    fail(ErrorCode::invalid_argument, "the thread pool's size is ", pool.threads,
         "; expected 0 or more");
  }
  if (pool.threads == 0) pool.threads = available_cores();
  return pool;
}

}  // namespace

KeyValueArrays::KeyValueArrays(const KeyValues& entries) {
  for (const auto& [key, value] : entries) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
}

void disable_telemetry() {
  if (environment_variable("ORT_DISABLE_TELEMETRY") == "1") return;
#if defined(_WIN32)
  _putenv_s("ORT_DISABLE_TELEMETRY", "1");
#else
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
#endif
}

Environment& Environment::open(const RuntimeIdentity& identity, const RuntimeOptions& options) {
  const StartUpLock lock;
  auto& all = environments();
  const auto same_table = [&](const Environment* other) { return &other->api == identity.table; };
  const auto found = std::ranges::find_if(all, same_table);
  if (found == all.end()) return *all.emplace_back(new Environment(identity, options));

  Environment& running = **found;
  if (options.thread_pool && with_thread_count(*options.thread_pool) != running.pool_) {
    fail(ErrorCode::invalid_argument, running.identity.name, " is already running with a pool of ",
         running.pool_.threads, " threads and other settings; set the pool at its first load");
  }
  if (options.telemetry && !running.telemetry_) {
    fail(ErrorCode::invalid_argument, running.identity.name,
         " is already running without telemetry; ask for it at its first load");
  }
  if (options.on_thread_start) {
    fail(ErrorCode::invalid_argument, running.identity.name,
         " has already started its threads; give on_thread_start at its first load only");
  }
  return running;
}

void Environment::set_log_level_of_all(LogLevel level) {
  const StartUpLock lock;
  for (const Environment* each : environments()) {
    each->succeeded(
        each->api.UpdateEnvWithCustomLogLevel(each->handle_, static_cast<OrtLoggingLevel>(level)));
  }
}

Environment::Environment(const RuntimeIdentity& runtime, const RuntimeOptions& options)
    : api(*runtime.table),
      identity(runtime),
      features_(api, runtime.api_version),
      pool_(with_thread_count(options.thread_pool.value_or(ThreadPoolOptions{}))),
      telemetry_(options.telemetry) {
  if (options.thread_pool) {
    if (options.thread_pool->threads > 1) require(Feature::thread_count, "a thread pool");
    if (pool_ != ThreadPoolOptions{.threads = pool_.threads}) {
      require(Feature::tuning, "a thread pool's spin, flush_denormals or affinity");
    }
  }
  if (options.on_thread_start) require(Feature::tuning, "on_thread_start");
  if (!telemetry_) disable_telemetry();
  create_handle(options.on_thread_start);
  succeeded(telemetry_ ? api.EnableTelemetryEvents(handle_) : api.DisableTelemetryEvents(handle_));
  default_allocator_ = get<OrtAllocator*>(api.GetAllocatorWithDefaultOptions);
  watch_exit();
}

void Environment::create_handle(std::function<void()> on_thread_start) {
  const auto level = static_cast<OrtLoggingLevel>(active_log_level());
  OrtThreadingOptions* created = nullptr;
  if (!succeeded(api.CreateThreadingOptions(&created))) {  // no shared pool
    if (!is_other_backend() || !supports(Feature::thread_count)) pool_.threads = 1;
    handle_ =
        get<OrtEnv*>(api.CreateEnvWithCustomLogger, forward_runtime_log, nullptr, level, "mortar");
    return;
  }
  const Owned<OrtThreadingOptions> threading(created, {api.ReleaseThreadingOptions});
  // Given a count, the runtime neither counts the host's cores nor pins threads to them.
  check(api.SetGlobalIntraOpNumThreads(created, pool_.threads));
  check(api.SetGlobalInterOpNumThreads(created, 1));
  check(api.SetGlobalSpinControl(created, pool_.spin ? 1 : 0));
  if (pool_.flush_denormals) check(api.SetGlobalDenormalAsZero(created));
  if (!pool_.affinity.empty()) {
    check(api.SetGlobalIntraOpThreadAffinity(created, pool_.affinity.c_str()));
  }
  if (on_thread_start) {
    check(api.SetGlobalCustomCreateThreadFn(created, start_hooked_thread));
    check(api.SetGlobalCustomThreadCreationOptions(created, &on_thread_start));
    check(api.SetGlobalCustomJoinThreadFn(created, join_hooked_thread));
  }
  handle_ = get<OrtEnv*>(api.CreateEnvWithCustomLoggerAndGlobalThreadPools, forward_runtime_log,
                         nullptr, level, "mortar", created);
  has_pool_ = true;
}

std::string Environment::describe_lack(Feature feature) const {
  return concat(identity.name, ' ', features_.describe_lack(feature));
}

void Environment::require(Feature feature, std::string_view user) const {
  if (supports(feature)) return;
  fail(ErrorCode::unsupported, user.empty() ? "" : concat("cannot use ", user, ": "),
       describe_lack(feature));
}

Error Environment::to_error(OrtStatus* status, ErrorCode otherwise) const {
  const Owned<OrtStatus> owned(status, {api.ReleaseStatus});
  std::string message = api.GetErrorMessage(status);
  message.erase(message.find_last_not_of(" \n") + 1);
  if (otherwise != ErrorCode::internal) return {otherwise, message};
  // Newer runtimes return codes that this enum lacks.
  switch (static_cast<int>(api.GetErrorCode(status))) {
    case ORT_INVALID_ARGUMENT: return {ErrorCode::invalid_argument, message};
    case ORT_NO_SUCHFILE: return {ErrorCode::not_found, message};
    case ORT_NOT_IMPLEMENTED: return {ErrorCode::unsupported, concat(identity.name, ": ", message)};
    default: return {otherwise, message};
  }
}

bool Environment::succeeded(OrtStatus* status) const noexcept {
  if (status != nullptr) api.ReleaseStatus(status);
  return status == nullptr;
}

std::string Environment::take_text(char* text) const {
  if (text == nullptr) return {};
  std::string copy = text;
  default_allocator_->Free(default_allocator_, text);
  return copy;
}

KeyValues Environment::read_pairs(const OrtKeyValuePairs* pairs) const {
  const char* const* keys = nullptr;
  const char* const* values = nullptr;
  std::size_t count = 0;
  if (pairs != nullptr) api.GetKeyValuePairs(pairs, &keys, &values, &count);
  KeyValues result;
  for (std::size_t i = 0; i < count; ++i) result[keys[i]] = values[i];
  return result;
}

std::vector<Provider> Environment::default_providers() {
  const BriefLock lock(&default_providers_);
  return default_providers_;
}

void Environment::set_default_providers(std::vector<Provider> providers) {
  const BriefLock lock(&default_providers_);
  default_providers_ = std::move(providers);
}

std::vector<std::string> Environment::built_in_providers() const {
  char** names = nullptr;
  int count = 0;
  if (!succeeded(api.GetAvailableProviders(&names, &count))) return {"CPUExecutionProvider"};
  std::vector<std::string> result(names, names + count);
  succeeded(api.ReleaseAvailableProviders(names, count));
  return result;
}

}  // namespace mortar::detail
