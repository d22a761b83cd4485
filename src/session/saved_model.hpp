#pragma once

#include <filesystem>

#include "support/files.hpp"
#include "support/output_file.hpp"

namespace mortar::detail {

/// A temporary name for the runtime to write the optimised model under, until the load is accepted.
class SavedModel {
 public:
  /// With an empty path it does nothing.
  explicit SavedModel(std::filesystem::path path) : path_(std::move(path)) {
    // The runtime would report a file that it cannot make as a fault of the model.
    if (!path_.empty()) temporary_ = create_temporary_for(path_);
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
    if (!path_.empty()) move_into_place(temporary_, path_);
  }

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
};

}  // namespace mortar::detail
