#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <mortar/session_options.hpp>

#include "runtime/environment.hpp"

namespace mortar::detail {

#if defined(_WIN32)
constexpr bool on_windows = true;
#else
constexpr bool on_windows = false;
#endif
#if defined(__APPLE__)
constexpr bool on_apple = true;
#else
constexpr bool on_apple = false;
#endif
#if defined(__ANDROID__)
constexpr bool on_android = true;
#else
constexpr bool on_android = false;
#endif

/// What Mortar knows about one execution provider.
struct ProviderKind {
  std::string_view name;
  /// As the runtime lists and reports it.
  std::string_view runtime_name;
  /// For the runtime's generic registration call, which is used when there is no `append`.
  const char* short_name = nullptr;
  /// Empty if it exists for this system; otherwise the systems that it does exist for.
  std::string_view only_on;
  /// How to get a runtime that has it.
  std::string_view how_to_get;
  /// What it needs on the machine, for when it is in the build and still fails.
  std::string_view needs;
  /// Whether one session may be run from several threads at once.
  bool concurrent = false;
  /// Whether it counts as the CPU, and not as an accelerator.
  bool is_cpu = false;
  /// Whether a graph in which it has nodes cannot be saved, so that the stock CPU's is instead.
  bool saves_stock_graph = false;
  /// Why it would not honour the session's options. Empty if it would.
  std::string_view (*conflict)(const SessionOptions& session) = nullptr;
  /// Loads what it can of the libraries that it needs. It is given the provider's name.
  void (*preload)(const Environment& env, std::string_view name) = nullptr;
  /// Registers the plug-in that comes with Mortar, unless the user names a library. Throws with the
  /// reason if it cannot be used.
  void (*load_bundled)(Environment& env) = nullptr;
  /// Changes the session's options as the provider requires, taking out the keys that it uses.
  void (*adjust)(SessionOptions& session, KeyValues& options) = nullptr;
  void (*append)(Environment& env, OrtSessionOptions* session, const KeyValues& options) = nullptr;
  /// Rewrites the options for its plug-in form, which will run on `hardware` ("cpu", "gpu", "npu").
  void (*adapt_to_plugin)(KeyValues& options, std::string_view hardware) = nullptr;
  /// The memory that it may have.
  std::vector<Device> (*devices)(int device_id) = nullptr;
};

// Functions rather than objects, so that a session made before main finds them complete.
ProviderKind cpu_kind(), fast_cpu_kind(), auto_kind();
ProviderKind cuda_kind(), tensorrt_kind(), tensorrt_rtx_kind();
ProviderKind rocm_kind(), migraphx_kind();
ProviderKind openvino_kind(), onednn_kind();
ProviderKind directml_kind(), coreml_kind(), nnapi_kind();
ProviderKind webgpu_kind(), xnnpack_kind();
ProviderKind qnn_kind(), cann_kind();

/// Null for a name that Mortar does not know.
const ProviderKind* find_kind(std::string_view name);

/// Mortar's name for a provider that it knows, and any other name as it is.
std::string canonical_name(std::string_view name);

inline bool is_cpu(std::string_view name) {
  const ProviderKind* kind = find_kind(name);
  return kind != nullptr && kind->is_cpu;
}

/// For the runtime of a Python wheel: loads what it can of the libraries that pip put beside it.
void preload_nvidia_wheels(const Environment& env, std::string_view provider);

}  // namespace mortar::detail
