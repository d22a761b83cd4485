#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <mortar/device.hpp>
#include <mortar/providers.hpp>

struct OrtApi;

namespace mortar {
namespace detail {
class Environment;
struct Access;
}  // namespace detail

/// The threads that a runtime's sessions share.
struct ThreadPoolOptions {
  /// Counting the calling thread. Zero is `available_cores()`.
  int threads = 0;
  /// Idle workers poll for work rather than sleep: quicker small runs, but busy cores between them.
  bool spin = false;
  bool flush_denormals = false;
  /// The processors of each worker, counted from 1, as "2;3;4-5". Empty pins none.
  std::string affinity{};

  friend bool operator==(const ThreadPoolOptions&, const ThreadPoolOptions&) = default;
};

struct RuntimeOptions {
  /// Fixed by the library's first load in the process. Asking for another later is an error.
  std::optional<ThreadPoolOptions> thread_pool{};
  /// Lets ONNX Runtime report to Microsoft. Fixed by the first load, too.
  bool telemetry = false;
  /// Called first on each thread of the shared pool, to name it or set its priority, say. An
  /// exception from it is logged. It, too, is for the first load.
  std::function<void()> on_thread_start{};
};

/// What only some runtimes can do. Using one that a runtime lacks throws `unsupported`.
enum class Feature {
  // ONNX Runtime always has these; other backends may not.
  strings,             ///< String tensors.
  sequences,           ///< Sequences, maps and optional values.
  zero_copy,           ///< Tensors are used in place. Without it, runs still work, by copying.
  binding,             ///< `Binding` and `Allocator`.
  run_options,         ///< `RunOptions`. Without it, only `outputs`, and `stop` once a run ends.
  custom_operators,    ///< Operators and operator libraries.
  profiling,           ///< `profile_prefix`.
  providers,           ///< Any provider but "cpu".
  thread_count,        ///< More than one thread.
  optimization_level,  ///< Any but `Optimization::all`.
  tuning,              ///< The remaining options of sessions, thread pools and arenas.

  // ONNX Runtime has these from the version given.
  external_files_in_memory,  ///< 1.18
  lora_adapters,             ///< 1.20
  dynamic_options,           ///< 1.20
  cancel_load,               ///< 1.22
  provider_devices,          ///< 1.22: the device list, plug-in libraries and device policies
  compile_model,             ///< 1.22
  fast_cpu,                  ///< 1.23
  allocator_statistics,      ///< 1.23
  node_placement,            ///< 1.24: node counts in a session's report
};

/// The enumerator's name.
MORTAR_API std::string_view to_string(Feature feature) noexcept;

/// A place where a runtime is looked for, and what is there.
struct RuntimeCandidate {
  std::filesystem::path path;
  std::string origin;   ///< "ORT_DYLIB_PATH", "beside Mortar", "the system" and so on.
  std::string version;  ///< Empty if it did not load.
  std::string problem;  ///< Empty if it is usable.
};

struct ProviderStatus {
  std::string name;
  bool supported = false;  ///< It exists for this operating system.
  bool in_build = false;   ///< The runtime or a plug-in has it.
  bool registers = false;  ///< A session can be made and run with it.
  std::string reason;      ///< If not: why, and what to do.
};

/// Hardware that one provider can use.
struct ProviderDevice {
  std::string provider;
  Hardware hardware = Hardware::cpu;
  std::string vendor;
  std::uint32_t vendor_id = 0;
  std::uint32_t device_id = 0;
  KeyValues metadata;
};

/// Settings of a memory arena. A field left unset keeps the runtime's default.
struct ArenaOptions {
  std::optional<std::size_t> memory_limit{};
  std::optional<ArenaGrowth> growth{};
  std::optional<std::size_t> initial_bytes{};
};

/// A loaded ONNX Runtime, or anything else with its function table. Copies are cheap. A library is
/// loaded once and stays until the process ends.
class MORTAR_API Runtime {
 public:
  /// The runtime of sessions that name none: the first usable one of `search()`.
  static Runtime load(const RuntimeOptions& options = {});
  /// A library, or a folder that holds one. A bare file name is looked for beside Mortar, beside
  /// the program and in the system, never in the working directory.
  static Runtime load(const std::filesystem::path& path, const RuntimeOptions& options = {});
  /// `api_version` says how long the table is. `name` appears in messages and reports.
  ///
  /// A table that is not ONNX Runtime's says so in its `GetBuildInfoString`, and has only the
  /// features that it lists there: "ORT Build Info: backend=NAME, features=strings zero_copy".
  /// Mortar then reads signatures and metadata from the model's file.
  static Runtime from_api(const OrtApi* api, int api_version, const std::string& name,
                          const RuntimeOptions& options = {});
  /// Each place that `load()` looks, in order. It opens the libraries that it finds.
  static std::vector<RuntimeCandidate> search();

  /// "ONNX Runtime 1.32.0", "tract 0.23.10"
  const std::string& name() const noexcept;
  /// "1.32.0"; empty after `from_api`.
  const std::string& version() const noexcept;
  /// The version of the C API in use: the lower of the runtime's and the newest that Mortar knows.
  int api_version() const noexcept;
  /// Empty after `from_api`.
  const std::filesystem::path& path() const noexcept;
  std::string build_info() const;
  /// The size of the shared pool, counting the calling thread.
  int threads() const noexcept;
  bool supports(Feature feature) const noexcept;

  /// ONNX Runtime's names of the providers compiled in. Being listed does not mean working.
  std::vector<std::string> built_in_providers() const;
  /// Tries the provider by running a small convolution.
  ProviderStatus probe(const Provider& provider) const;
  /// Makes a plug-in library's providers available by name. A second call does nothing.
  void register_plugin(const std::filesystem::path& library) const;
  std::vector<ProviderDevice> devices() const;

  /// Providers to try after each later session's own. They hold for the whole process.
  void set_default_providers(std::vector<Provider> providers) const;

  /// Makes one CPU arena for all sessions that set `use_shared_allocators`.
  void share_cpu_arena(const ArenaOptions& options = {}) const;

 private:
  friend struct detail::Access;
  explicit Runtime(detail::Environment& environment) : environment_(&environment) {}

  detail::Environment* environment_;
};

/// The physical cores that this process may use, by its affinity mask and its cgroup's CPU quota.
MORTAR_API int available_cores();

/// Mortar's own version.
MORTAR_API std::string_view version() noexcept;

}  // namespace mortar
