// The table's frame and its environment. This file stands in for the search for a library.

#include "table.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "runtime/search.hpp"

struct OrtStatus {
  OrtErrorCode code;
  std::string message;
};

struct OrtEnv {
  int threads = 1;
};

struct OrtThreadingOptions {
  int threads = 1;
};

namespace mortar::web {
namespace {

/// The first that tells where nodes run.
constexpr int api_version = 24;

OrtEnv environment;

/// Converts to any entry. WebAssembly checks a call's signature, so one function cannot serve all.
struct Missing {
  template <class Result, class... Parameters>
  operator Entry<Result, Parameters...>() const {
    return [](Parameters...) noexcept -> Result {
      if constexpr (std::is_same_v<Result, OrtStatus*>) {
        return new (std::nothrow)
            OrtStatus{ORT_NOT_IMPLEMENTED, "this feature is not available in the browser"};
      } else {
        return Result();
      }
    };
  }
};

template <std::size_t... Index>
OrtApi empty_table(std::index_sequence<Index...> /*entries*/) {
  return {(static_cast<void>(Index), Missing{})...};
}

void add_environment_entries(OrtApi& api) {
  api.GetBuildInfoString = []() noexcept {
    return "ORT Build Info: backend=onnxruntime-web, features=strings zero_copy binding providers "
           "thread_count optimization_level tuning external_files_in_memory node_placement";
  };
  api.GetErrorCode = [](const OrtStatus* status) noexcept { return status->code; };
  api.GetErrorMessage = [](const OrtStatus* status) noexcept { return status->message.c_str(); };
  api.ReleaseStatus = [](OrtStatus* status) { delete status; };

  api.CreateThreadingOptions = Checked([](auto** out) { *out = new OrtThreadingOptions; });
  api.ReleaseThreadingOptions = [](OrtThreadingOptions* options) { delete options; };
  api.SetGlobalIntraOpNumThreads = Checked([](auto* pool, int count) { pool->threads = count; });
  // onnxruntime-web decides these two for itself.
  api.SetGlobalInterOpNumThreads = Checked([](auto* /*pool*/, int /*count*/) {});
  api.SetGlobalSpinControl = Checked([](auto* /*pool*/, int /*spin*/) {});
  api.CreateEnvWithCustomLoggerAndGlobalThreadPools =
      Checked([](auto /*log*/, void* /*state*/, OrtLoggingLevel level, const char* /*name*/,
                 const OrtThreadingOptions* pool, OrtEnv** out) {
        host::start_runtime(pool->threads, level);
        environment.threads = pool->threads;
        *out = &environment;
      });

  api.GetAllocatorWithDefaultOptions = Checked([](OrtAllocator** out) {
    static DeviceAllocator allocator(Device::cpu());
    *out = &allocator;
  });
  api.GetAvailableProviders = Checked([](char*** names, int* count) {
    static std::array all{"WebGpuExecutionProvider", "WebNNExecutionProvider",
                          "WebGLExecutionProvider", "CPUExecutionProvider"};
    *names = const_cast<char**>(all.data());
    *count = all.size();
  });
  api.ReleaseAvailableProviders = Checked([](char** /*names*/, int /*count*/) {});
}

const OrtApi& table() {
  static const OrtApi filled = [] {
    OrtApi api = empty_table(std::make_index_sequence<sizeof(OrtApi) / sizeof(void*)>());
    add_environment_entries(api);
    add_value_entries(api);
    add_option_entries(api);
    add_session_entries(api);
    add_description_entries(api);
    return api;
  }();
  return filled;
}

}  // namespace

DeviceAllocator::DeviceAllocator(Device where) : OrtAllocator{api_version}, memory{where} {
  Alloc = [](OrtAllocator* /*self*/, std::size_t size) { return std::malloc(size); };
  Free = [](OrtAllocator* /*self*/, void* block) { std::free(block); };
  Info = [](const OrtAllocator* self) {
    return &static_cast<const DeviceAllocator*>(self)->memory;
  };
}

int pool_threads() { return environment.threads; }

char* copy_text(OrtAllocator* allocator, std::string_view text) {
  auto* copy = static_cast<char*>(allocator->Alloc(allocator, text.size() + 1));
  if (copy == nullptr) throw std::bad_alloc();
  *std::ranges::copy(text, copy).out = '\0';
  return copy;
}

OrtStatus* current_failure() noexcept {
  OrtStatus status{ORT_FAIL};
  try {
    throw;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::invalid_argument) status.code = ORT_INVALID_ARGUMENT;
    if (error.code() == ErrorCode::unsupported) status.code = ORT_NOT_IMPLEMENTED;
    if (error.code() == ErrorCode::runtime_not_found) status.code = ORT_ENGINE_ERROR;
    status.message = error.what();
  } catch (const std::exception& error) {
    status.message = error.what();
  }
  return new (std::nothrow) OrtStatus(std::move(status));
}

}  // namespace mortar::web

namespace mortar {

int available_cores() { return web::host::usable_cores(); }

detail::RuntimeIdentity detail::find_runtime(const std::filesystem::path& path) {
  const auto [url, version] = web::host::load_runtime(path.string());
  return {.table = &web::table(),
          .api_version = web::api_version,
          .name = "onnxruntime-web " + version,
          .version = version,
          .path = url};
}

std::vector<RuntimeCandidate> detail::survey_runtimes() {
  RuntimeCandidate candidate{.origin = "the page"};
  try {
    const auto [url, version] = web::host::load_runtime("");
    candidate.path = url;
    candidate.version = version;
  } catch (const Error& error) {
    candidate.problem = error.what();
  }
  return {candidate};
}

}  // namespace mortar
