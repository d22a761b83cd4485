#include <algorithm>
#include <array>

#include <mortar/provider.hpp>

#include "runtime/shared_library.hpp"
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

}  // namespace

std::vector<fs::path> preload_cuda(const fs::path& folder) {
  std::vector<fs::path> waiting = find_cuda_libraries(folder);
  if (waiting.empty()) fail(ErrorCode::not_found, "there are no CUDA libraries under ", folder);

  // A library loads once those that it needs have, so passes find the order for any CUDA version.
  std::vector<fs::path> loaded;
  while (!waiting.empty()) {
    std::string problem;
    const std::size_t opened = std::erase_if(waiting, [&](const fs::path& file) {
      const detail::SharedLibrary library(file);
      if (library) {
        loaded.push_back(file);
      } else {
        problem = detail::concat(file, ": ", library.problem());
      }
      return static_cast<bool>(library);
    });
    if (opened == 0) fail(ErrorCode::provider_failed, "cannot preload ", problem);
  }
  return loaded;
}

}  // namespace mortar
