#pragma once

#include <onnxruntime_c_api.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <mortar/error.hpp>
#include <mortar/log.hpp>
#include <mortar/runtime.hpp>

#include "runtime/features.hpp"
#include "runtime/plugin_registry.hpp"
#include "runtime/process.hpp"
#include "runtime/shared_library.hpp"

namespace mortar::detail {

constexpr int oldest_api = 17;
/// The newest version whose entries Mortar calls, whatever headers it was built with.
constexpr int newest_api = 24;

template <class T>
struct Releaser {
  void(ORT_API_CALL* release)(T*) = nullptr;
  void operator()(T* handle) const noexcept {
    if (handle != nullptr && !process_is_exiting()) release(handle);
  }
};

template <class T>
using Owned = std::unique_ptr<T, Releaser<T>>;

/// Parallel arrays of C strings over a KeyValues, which must outlive this.
struct KeyValueArrays {
  explicit KeyValueArrays(const KeyValues& entries);
  std::size_t size() const { return keys.size(); }

  std::vector<const char*> keys;
  std::vector<const char*> values;
};

/// What is known of a function table before it is used.
struct RuntimeIdentity {
  const OrtApi* table = nullptr;
  int api_version = 0;
  std::string name;
  std::string version;
  std::filesystem::path path;
};

/// One runtime's function table and OrtEnv. It is never destroyed: a runtime cannot safely be
/// started twice, and sessions may outlive any owner.
class Environment {
 public:
  /// The one environment of that table, started on first use.
  static Environment& open(const RuntimeIdentity& identity, const RuntimeOptions& options);
  static void set_log_level_of_all(LogLevel level);

  const OrtApi& api;
  const RuntimeIdentity identity;
  PluginRegistry plugins{*this};
  /// Whether CUDA's provider is known to find cuDNN.
  std::atomic<bool> has_run_cudnn = false;

  OrtEnv* handle() const { return handle_; }
  OrtAllocator* default_allocator() const { return default_allocator_; }
  const ThreadPoolOptions& pool() const { return pool_; }
  /// False in a forked child, and when another part of the program started the runtime.
  bool has_shared_pool() const { return has_pool_ && generation_ == process_generation(); }
  void forget_shared_pool() { has_pool_ = false; }

  /// Whether the table is tract's, candle's or another that is not ONNX Runtime's.
  bool is_other_backend() const noexcept { return !features_.backend().empty(); }
  bool supports(Feature feature) const noexcept { return features_.has(feature); }
  /// "tract 0.23.10 lacks profiling; ..."
  std::string describe_lack(Feature feature) const;
  /// `user` names what needs the feature.
  void require(Feature feature, std::string_view user = {}) const;

  /// Throws unless `status` is null. `otherwise` is the code for the runtime's unspecific errors.
  void check(OrtStatus* status, ErrorCode otherwise = ErrorCode::internal) const {
    if (status != nullptr) [[unlikely]] {
      throw to_error(status, otherwise);
    }
  }
  Error to_error(OrtStatus* status, ErrorCode otherwise) const;
  /// For calls that a runtime may lack without harm.
  bool succeeded(OrtStatus* status) const noexcept;

  /// Calls a function whose last parameter receives the result.
  template <class Result, class Function, class... Arguments>
  Result get(Function function, Arguments... arguments) const {
    Result result{};
    check(function(arguments..., &result));
    return result;
  }

  /// The same for a result that the caller owns.
  template <class T, class Function, class... Arguments>
  Owned<T> make(void(ORT_API_CALL* release)(T*), Function function, Arguments... arguments) const {
    return Owned<T>(get<T*>(function, arguments...), {release});
  }

  /// The same for a function whose last two parameters are an allocator and the text.
  template <class Function, class... Arguments>
  std::string get_text(Function function, Arguments... arguments) const {
    return take_text(get<char*>(function, arguments..., default_allocator_));
  }
  std::string take_text(char* text) const;
  KeyValues read_pairs(const OrtKeyValuePairs* pairs) const;

  std::vector<std::string> built_in_providers() const;
  std::vector<Provider> default_providers();
  void set_default_providers(std::vector<Provider> providers);

 private:
  Environment(const RuntimeIdentity& runtime, const RuntimeOptions& options);
  void create_handle(std::function<void()> on_thread_start);

  Features features_;
  ThreadPoolOptions pool_;
  bool telemetry_;
  std::atomic<bool> has_pool_ = false;
  unsigned generation_ = process_generation();
  OrtEnv* handle_ = nullptr;
  OrtAllocator* default_allocator_ = nullptr;

  std::vector<Provider> default_providers_;
};

/// Sets ORT_DISABLE_TELEMETRY, which only works before the runtime starts.
void disable_telemetry();

}  // namespace mortar::detail
