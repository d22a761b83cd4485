#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace mortar::detail {

/// A file's bytes, paged in only where they are read. What cannot be mapped (a pipe) is read whole.
class MappedFile {
 public:
  /// `role` says what the file should be, for messages: "model".
  MappedFile(const std::filesystem::path& path, std::string_view role);

  std::string_view bytes() const { return bytes_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

}  // namespace mortar::detail
