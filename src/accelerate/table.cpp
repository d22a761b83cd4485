#include "accelerate/table.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>

#include "accelerate/sessions.hpp"

namespace mortar::accelerate {
namespace {

/// The number of entries in each version from the oldest on. Nothing in a table marks its end.
constexpr std::array<std::size_t, newest_api - oldest_api + 1> lengths{390, 415, 419, 419, 422,
                                                                       424, 425, 426, 428, 429};
static_assert(offsetof(OrtApi, TensorTypeAndShape_HasShape) == lengths[0] * sizeof(void*));

const OrtApi* real = nullptr;
std::atomic<bool> options_are_distrusted = false;

class Notebook {
 public:
  std::optional<Notes> read(const OrtSessionOptions* options) {
    const std::lock_guard lock(mutex_);
    const auto found = notes_.find(options);
    return found != notes_.end() ? std::optional(found->second) : std::nullopt;
  }
  void write(const OrtSessionOptions* options, std::optional<Notes> notes) {
    const std::lock_guard lock(mutex_);
    notes_.erase(options);
    if (notes) notes_.emplace(options, std::move(*notes));
  }
  /// Options that were not made here stay unknown.
  template <class Value>
  void set(const OrtSessionOptions* options, Value Notes::* note, std::type_identity_t<Value> to) {
    const std::lock_guard lock(mutex_);
    if (const auto found = notes_.find(options); found != notes_.end())
      found->second.*note = std::move(to);
  }

 private:
  std::mutex mutex_;
  std::map<const OrtSessionOptions*, Notes> notes_;
};

// Never destroyed, since programs release options as they exit.
Notebook& notebook() {
  static auto& only = *new Notebook;
  return only;
}

template <auto call, class... Rest>
OrtStatus* adding_weights(OrtSessionOptions* options, Rest... rest) noexcept {
  notebook().set(options, &Notes::weights, true);  // a call that fails may have added some
  return (real->*call)(options, rest...);
}

/// A provider that cannot be added leaves a CPU session.
OrtStatus* choose(OrtSessionOptions* options, bool Notes::* note,
                  const std::function<OrtStatus*()>& call) {
  if (const std::optional<Notes> notes = notebook().read(options); notes && notes->add_cpu) {
    notebook().set(options, &Notes::add_cpu, nullptr);
    notebook().set(options, &Notes::providers, true);
    if (OrtStatus* status = notes->add_cpu(options)) return status;
  }
  OrtStatus* status = call();
  if (status == nullptr) notebook().set(options, note, true);
  return status;
}

template <auto call, class... Rest>
OrtStatus* adding_provider(OrtSessionOptions* options, Rest... rest) noexcept {
  return choose(options, &Notes::providers, [&] { return (real->*call)(options, rest...); });
}

template <auto call, class... Rest>
OrtStatus* setting_policy(OrtSessionOptions* options, Rest... rest) noexcept {
  return choose(options, &Notes::policy, [&] { return (real->*call)(options, rest...); });
}

template <auto call, class... Arguments>
OrtStatus* making_env(Arguments... arguments) noexcept {
  OrtStatus* status = (real->*call)(arguments...);
  if (status == nullptr) register_fast_cpu(*real, *std::get<OrtEnv**>(std::tuple(arguments...)));
  return status;
}

OrtStatus* listing_devices(const OrtEnv* env, const OrtEpDevice* const** devices,
                           std::size_t* count) noexcept {
  if (OrtStatus* status = real->GetEpDevices(env, devices, count)) return status;
  const auto shown = without_own({*devices, *count});
  *devices = shown.data();
  *count = shown.size();
  return nullptr;
}

OrtStatus* load(const OrtEnv* env, const OrtSessionOptions* options, const std::string& model,
                const Load& create) {
  if (env == nullptr) return create(options);
  std::optional<Notes> notes = options != nullptr ? notebook().read(options) : Notes{};
  if (options_are_distrusted) notes.reset();
  return load_session(*real, env, options, notes ? &*notes : nullptr, model, create);
}

template <auto call, class... Rest>
OrtStatus* loading_file(const OrtEnv* env, const char* path, const OrtSessionOptions* options,
                        Rest... rest) noexcept {
  return load(env, options, path != nullptr ? path : "",
              [&](auto* chosen) { return (real->*call)(env, path, chosen, rest...); });
}

template <auto call, class... Rest>
OrtStatus* loading_bytes(const OrtEnv* env, const void* bytes, std::size_t size,
                         const OrtSessionOptions* options, Rest... rest) noexcept {
  return load(env, options, "a model of " + std::to_string(size) + " bytes in memory",
              [&](auto* chosen) { return (real->*call)(env, bytes, size, chosen, rest...); });
}

void follow_options(OrtApi& table) {
  table.CreateSessionOptions = [](OrtSessionOptions** made) noexcept {
    OrtStatus* status = real->CreateSessionOptions(made);
    if (status == nullptr) notebook().write(*made, Notes{});
    return status;
  };
  table.CloneSessionOptions = [](const OrtSessionOptions* from, OrtSessionOptions** made) noexcept {
    OrtStatus* status = real->CloneSessionOptions(from, made);
    if (status == nullptr) notebook().write(*made, notebook().read(from));
    return status;
  };
  table.ReleaseSessionOptions = [](OrtSessionOptions* options) {
    notebook().write(options, std::nullopt);
    real->ReleaseSessionOptions(options);
  };
  table.SetOptimizedModelFilePath = [](OrtSessionOptions* options, const char* path) noexcept {
    notebook().set(options, &Notes::saves_model, path != nullptr && *path != '\0');
    return real->SetOptimizedModelFilePath(options, path);
  };
  table.SetSessionGraphOptimizationLevel = [](OrtSessionOptions* options,
                                              GraphOptimizationLevel level) noexcept {
    notebook().set(options, &Notes::unoptimised, level == ORT_DISABLE_ALL);
    return real->SetSessionGraphOptimizationLevel(options, level);
  };
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): they are names
#define MORTAR_WRAP(call, wrapper) table.call = wrapper<&OrtApi::call>

void wrap_calls(OrtApi& table, int version) {
  MORTAR_WRAP(CreateEnv, making_env);
  MORTAR_WRAP(CreateEnvWithCustomLogger, making_env);
  MORTAR_WRAP(CreateEnvWithGlobalThreadPools, making_env);
  MORTAR_WRAP(CreateEnvWithCustomLoggerAndGlobalThreadPools, making_env);
  if (version >= 24) MORTAR_WRAP(CreateEnvWithOptions, making_env);
  table.GetEpDevices = listing_devices;

  MORTAR_WRAP(CreateSession, loading_file);
  MORTAR_WRAP(CreateSessionWithPrepackedWeightsContainer, loading_file);
  MORTAR_WRAP(CreateSessionFromArray, loading_bytes);
  MORTAR_WRAP(CreateSessionFromArrayWithPrepackedWeightsContainer, loading_bytes);

  MORTAR_WRAP(AddInitializer, adding_weights);
  MORTAR_WRAP(AddExternalInitializers, adding_weights);
  MORTAR_WRAP(AddExternalInitializersFromFilesInMemory, adding_weights);
  MORTAR_WRAP(SessionOptionsSetEpSelectionPolicy, setting_policy);
  MORTAR_WRAP(SessionOptionsSetEpSelectionPolicyDelegate, setting_policy);

  MORTAR_WRAP(SessionOptionsAppendExecutionProvider, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_V2, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_CANN, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_CUDA, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_CUDA_V2, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_Dnnl, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_MIGraphX, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_OpenVINO, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_OpenVINO_V2, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_ROCM, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_TensorRT, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_TensorRT_V2, adding_provider);
  MORTAR_WRAP(SessionOptionsAppendExecutionProvider_VitisAI, adding_provider);
}

/// It has room for the entries that are newer than the headers.
struct Table {
  OrtApi api;
  void* later[lengths.back() - lengths.front()];
};

}  // namespace

const OrtApi& forwarding_table(const OrtApi& api, int version) {
  static const Table table = [&] {
    real = &api;
    Table made{};
    std::memcpy(&made, &api, lengths.at(version - oldest_api) * sizeof(void*));
    follow_options(made.api);
    wrap_calls(made.api, version);
    return made;
  }();
  return table.api;
}

void distrust_options() { options_are_distrusted = true; }

OrtStatus* add_cpu(AddProvider* add, OrtSessionOptions* options, int use_arena) {
  const std::optional<Notes> notes = notebook().read(options);
  if (!notes || notes->providers || notes->policy) return add_accelerator(add, options, use_arena);
  notebook().set(options, &Notes::add_cpu, [=](auto* later) { return add(later, use_arena); });
  return use_arena != 0 ? real->EnableCpuMemArena(options) : real->DisableCpuMemArena(options);
}

OrtStatus* add_accelerator(AddProvider* add, OrtSessionOptions* options, int argument) {
  return choose(options, &Notes::providers, [&] { return add(options, argument); });
}

}  // namespace mortar::accelerate
