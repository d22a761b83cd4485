#include "session/external_data.hpp"

#include <algorithm>

#include "model/file_kind.hpp"

namespace mortar::detail {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& inner, const fs::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

/// The layout is CACHE/models--OWNER--NAME/snapshots/COMMIT/FILE.
fs::path cached_repository_of(fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    const std::string name = to_utf8(folder.parent_path().filename());
    if (folder.filename() == "snapshots" &&
        (name.starts_with("models--") || name.starts_with("datasets--"))) {
      return folder.parent_path();
    }
  }
  return {};
}

}  // namespace

fs::path folder_of_shared_blobs(const ModelSource& model) {
  if (model.path.empty()) return {};
  std::error_code missing;
  const fs::path folder = fs::canonical(fs::absolute(model.path).parent_path(), missing);
  const fs::path repository = cached_repository_of(folder);
  if (repository.empty() || model.read(is_ort_format)) return {};
  const fs::path own_blobs = fs::canonical(model.path, missing).parent_path();
  bool is_elsewhere = false;
  for (const std::string& name : model.inspect().external_files) {
    const fs::path file = fs::canonical(folder / from_utf8(name), missing);
    // The runtime's check keeps a stranger's link from reading any file, so it stands for the rest.
    const bool is_cached =
        is_within(file, repository) || is_within(file, repository.parent_path() / "blobs");
    if (!is_cached) return {};
    is_elsewhere |= !is_within(file, own_blobs) && !is_within(file, folder);
  }
  return is_elsewhere ? folder : fs::path();
}

std::vector<MappedFile> map_external_files(const ModelSource& model, SessionOptions& options) {
  std::vector<MappedFile> files;
  if (options.external_data_folder.empty()) return files;
  for (const std::string& name : model.inspect().external_files) {
    const std::filesystem::path relative = from_utf8(name).lexically_normal();
    if (relative.empty() || relative.has_root_path() || *relative.begin() == "..") {
      fail(ErrorCode::invalid_model, options.name,
           " names external data outside its folder: ", name);
    }
    if (options.external_files.contains(name)) continue;
    files.emplace_back(options.external_data_folder / relative, "external data");
    options.external_files[name] = std::as_bytes(std::span(files.back().bytes()));
  }
  return files;
}

}  // namespace mortar::detail
