#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "support/output_file.hpp"
#include "support/text.hpp"

namespace mortar::detail {

/// A file that is written bit by bit, and takes the place of `path` only when it is whole.
class StagedFile {
 public:
  explicit StagedFile(const std::filesystem::path& path) : path_(path) {
    std::error_code absent;
    // Nothing can be made beside a device.
    if (!std::filesystem::is_other(path, absent)) temporary_ = create_temporary_for(path);
    stream_.open(temporary_.empty() ? path : temporary_, std::ios::binary);
    check();
  }
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() {
    stream_.close();
    std::error_code moved;
    std::filesystem::remove(temporary_, moved);
  }

  std::ostream& stream() { return stream_; }

  /// Throws if a write has failed.
  void check() const {
    if (stream_) return;
    fail(ErrorCode::io, "cannot write ", path_, ": ", std::generic_category().message(errno));
  }

  /// `path` is in the same folder as the one given at the start.
  void commit(const std::filesystem::path& path) {
    stream_.close();
    check();
    if (!temporary_.empty()) move_into_place(temporary_, path);
  }

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  std::ofstream stream_;
};

}  // namespace mortar::detail
