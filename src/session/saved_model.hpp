#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar::detail {

/// A temporary name for the runtime to write the optimised model under, until the load is accepted.
class SavedModel {
 public:
  /// With an empty path it does nothing.
  explicit SavedModel(std::filesystem::path path) : path_(std::move(path)) {
    if (path_.empty()) return;
    temporary_ = temporary_beside(path_);
    if (!std::ofstream(temporary_)) {  // the runtime would report this as a fault of the model
      fail(ErrorCode::io, "cannot write ", path_, ": ", std::generic_category().message(errno));
    }
  }
  SavedModel(const SavedModel&) = delete;
  SavedModel& operator=(const SavedModel&) = delete;
  ~SavedModel() {
    std::error_code already_kept;
    if (!temporary_.empty()) std::filesystem::remove(temporary_, already_kept);
  }

  const std::filesystem::path& temporary() const { return temporary_; }

  void fail_if_disk_is_full() const {
    if (!path_.empty()) require_free_space(path_);
  }

  void keep() const {
    fail_if_disk_is_full();
    std::error_code error;
    if (!path_.empty()) std::filesystem::rename(temporary_, path_, error);
    if (error) fail(ErrorCode::io, "cannot write ", path_, ": ", error.message());
  }

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
};

}  // namespace mortar::detail
