#pragma once

#include <filesystem>

namespace mortar::hub {

/// An exclusive lock between threads and processes, of the kind that huggingface_hub takes.
/// The system releases it when its process dies, and a forked child does not inherit it.
class FileLock {
 public:
  explicit FileLock(std::filesystem::path path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// False if another holds it.
  bool try_acquire();

 private:
  void release() noexcept;

  std::filesystem::path path_;
  int file_ = -1;
};

}  // namespace mortar::hub
