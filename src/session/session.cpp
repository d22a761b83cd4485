#include <mortar/session.hpp>

#include <algorithm>

#include <mortar/native.hpp>

#include "runtime/fork_locks.hpp"
#include "session/call.hpp"
#include "session/load.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;

SessionState::SessionState(const Runtime& loaded)
    : runtime(loaded), env(Access::environment(loaded)) {}

SessionState::~SessionState() {
  delete spare_call.load();
  if (generation != process_generation() && (has_threads || accelerated)) {
    // Releasing it would join threads that only the parent process has.
    [[maybe_unused]] const OrtSession* leaked = handle.release();
    if (captured) new (std::nothrow) std::shared_ptr(captured);  // its memory is the parent's
  }
  const DelayFork delay;
  captured.reset();
  handle.reset();
}

void SessionState::fail_if_threads_were_lost() const {
  if (!has_threads && !accelerated) return;
  fail(ErrorCode::unsupported, "the session of ", name,
       " was made before this process forked, and its threads did not survive that; make it after "
       "the fork",
       env.is_other_backend() ? "" : ", or with threads = 1");
}

void detail::require_device(const SessionState& session, Device device) {
  if (std::ranges::count(session.devices, device) == 0) {
    fail(ErrorCode::invalid_argument, "the session of ", session.name, " has no provider for ",
         device, "; its devices are: ", join(session.devices, ", "));
  }
}

Session::Session(const std::filesystem::path& model, const SessionOptions& options) {
  const std::string text = to_utf8(model);
  if (text.starts_with("hf://") || text.starts_with("https://") || text.starts_with("http://")) {
    fail(ErrorCode::invalid_argument, text, " is not a file; pass mortar::hub::fetch(\"", text,
         "\") to download it");
  }
  require_file(model, "model");
  state_ = load_session({.path = model}, options);
}

Session Session::from_bytes(std::span<const std::byte> model, const SessionOptions& options) {
  return Session(load_session({.bytes = model}, options));
}

const std::vector<ValueInfo>& Session::inputs() const noexcept { return state_->inputs; }
const std::vector<ValueInfo>& Session::outputs() const noexcept { return state_->outputs; }
const std::vector<ValueInfo>& Session::overridable_initializers() const noexcept {
  return state_->overridable;
}
const Report& Session::report() const noexcept { return state_->report; }
const Runtime& Session::runtime() const noexcept { return state_->runtime; }
std::vector<Device> Session::devices() const { return state_->devices; }

ModelMetadata Session::metadata() const {
  if (state_->metadata) return *state_->metadata;
  const Environment& env = state_->env;
  const OrtApi& api = env.api;
  const auto owned =
      env.make(api.ReleaseModelMetadata, api.SessionGetModelMetadata, state_->handle.get());
  const OrtModelMetadata* native = owned.get();
  ModelMetadata metadata{
      .producer = env.get_text(api.ModelMetadataGetProducerName, native),
      .graph_name = env.get_text(api.ModelMetadataGetGraphName, native),
      .domain = env.get_text(api.ModelMetadataGetDomain, native),
      .description = env.get_text(api.ModelMetadataGetDescription, native),
      .graph_description = env.get_text(api.ModelMetadataGetGraphDescription, native),
  };
  const auto version = env.get<std::int64_t>(api.ModelMetadataGetVersion, native);
  if (version != INT64_MAX) metadata.version = version;  // the runtime's way to say "none"
  OrtAllocator* allocator = env.default_allocator();
  char** keys = nullptr;
  const auto count =
      env.get<std::int64_t>(api.ModelMetadataGetCustomMetadataMapKeys, native, allocator, &keys);
  for (char* owned_key : std::span(keys, static_cast<std::size_t>(count))) {
    const std::string key = env.take_text(owned_key);
    metadata.custom[key] = env.take_text(
        env.get<char*>(api.ModelMetadataLookupCustomMetadataMap, native, allocator, key.c_str()));
  }
  if (keys != nullptr) allocator->Free(allocator, keys);
  return metadata;
}

std::filesystem::path Session::end_profiling() const {
  const Environment& env = state_->env;
  env.require(Feature::profiling);
  const std::string file = env.get_text(env.api.SessionEndProfiling, state_->handle.get());
  if (file.empty()) {
    fail(ErrorCode::invalid_argument, "the session of ", state_->name,
         " is not being profiled; set profile_prefix when it is made");
  }
  return from_utf8(file);
}

void Session::set_dynamic_options(const KeyValues& options) const {
  const Environment& env = state_->env;
  env.require(Feature::dynamic_options);
  const KeyValueArrays arrays(options);
  env.check(env.api.SetEpDynamicOptions(state_->handle.get(), arrays.keys.data(),
                                        arrays.values.data(), arrays.size()));
}

const OrtApi& native::api(const Runtime& runtime) noexcept {
  return Access::environment(runtime).api;
}
OrtEnv* native::environment(const Runtime& runtime) noexcept {
  return Access::environment(runtime).handle();
}
OrtSession* native::session(const Session& session) noexcept {
  return Access::state(session)->handle.get();
}

}  // namespace mortar
