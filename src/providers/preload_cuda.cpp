#if defined(__linux__)
#include <dlfcn.h>
#endif

#include <algorithm>
#include <array>
#include <sstream>

#include <mortar/provider.hpp>

#include "providers/kind.hpp"
#include "runtime/fork_locks.hpp"
#include "runtime/shared_library.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar {
namespace fs = std::filesystem;
using detail::fail;
namespace {

bool is_cuda_library(const fs::path& file) {
  constexpr std::array<std::string_view, 10> families{
      "cudart", "nvJitLink", "nvrtc",   "cublas",       "cufft",
      "curand", "cudnn",     "nvinfer", "nvonnxparser", "tensorrt_rtx"};
  std::string name = detail::to_utf8(file.filename());
  const bool shared = name.find(".so.") != std::string::npos || name.ends_with(".dll");
  // TensorRT's builder resources are gigabytes that it opens itself when it needs them.
  if (!shared || name.find("builder_resource") != std::string::npos) return false;
  if (name.starts_with("lib")) name.erase(0, 3);
  return std::ranges::any_of(families, [&](auto family) { return name.starts_with(family); });
}

std::vector<fs::path> find_cuda_libraries(const fs::path& folder) {
  constexpr int deepest = 4;
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    if (entry.depth() >= deepest || entry->path().filename() == "stubs") {
      entry.disable_recursion_pending();
    }
    std::error_code broken_link;
    if (is_cuda_library(entry->path()) && entry->is_regular_file(broken_link)) {
      files.push_back(fs::canonical(entry->path()));
    }
  }
  if (error) fail(ErrorCode::not_found, "cannot read the folder ", folder, ": ", error.message());
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  return files;
}

struct Preloaded {
  std::vector<fs::path> files;
  /// Why one of the others did not load.
  std::string problem;
};

/// A library loads once those that it needs have, so passes find the order for any CUDA version.
Preloaded load_in_any_order(std::vector<fs::path> waiting) {
  const detail::StartUpLock lock;
  Preloaded result;
  const auto load = [&](const fs::path& file) {
    const detail::SharedLibrary library(file);
    if (library) {
      result.files.push_back(file);
    } else {
      result.problem = detail::concat(file, ": ", library.problem());
    }
    return static_cast<bool>(library);
  };
  while (std::erase_if(waiting, load) > 0) result.problem.clear();
  return result;
}

#if defined(__linux__)
/// Whether the process has a library of this name already, or the user has put one on the path.
bool is_provided(const fs::path& name) {
  if (dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return true;
  std::istringstream folders(detail::environment_variable("LD_LIBRARY_PATH"));
  std::error_code ignored;
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (folder.starts_with('/') && fs::exists(folder / name, ignored)) return true;
  }
  return false;
}

void preload_unless_provided(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored)) return;
  std::vector<fs::path> files = find_cuda_libraries(folder);
  const bool has_cudnn = std::ranges::any_of(files, [](const fs::path& file) {
    return file.filename().native().starts_with("libcudnn.") && is_provided(file.filename());
  });
  std::erase_if(files, [&](const fs::path& file) {
    // cuDNN's parts must all be of one release.
    return (has_cudnn && file.filename().native().starts_with("libcudnn")) ||
           is_provided(file.filename());
  });
  // One that does not load may not be needed. If it is, the provider will name it.
  load_in_any_order(std::move(files));
}
#endif

}  // namespace

std::vector<fs::path> preload_cuda(const fs::path& folder) {
  std::vector<fs::path> found = find_cuda_libraries(folder);
  if (found.empty()) fail(ErrorCode::not_found, "there are no CUDA libraries under ", folder);
  Preloaded result = load_in_any_order(std::move(found));
  if (!result.problem.empty()) fail(ErrorCode::provider_failed, "cannot preload ", result.problem);
  return std::move(result.files);
}

void detail::preload_nvidia_wheels([[maybe_unused]] const Environment& env,
                                   [[maybe_unused]] std::string_view provider) {
#if defined(__linux__)
  const fs::path capi = env.identity.path.parent_path();
  if (capi.filename() != "capi") return;
  const fs::path site_packages = capi.parent_path().parent_path();
  const StartUpLock lock;
  preload_unless_provided(site_packages / "nvidia");
  if (provider == "tensorrt") preload_unless_provided(site_packages / "tensorrt_libs");
  if (provider == "tensorrt-rtx") preload_unless_provided(site_packages / "tensorrt_rtx_libs");
#endif
}

}  // namespace mortar
