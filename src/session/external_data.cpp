#include "session/external_data.hpp"

namespace mortar::detail {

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
