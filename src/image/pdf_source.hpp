#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace mortar::detail {

/// A PDF's bytes: in memory, or in a file that stays open, so that a long one takes no memory.
/// Any thread or forked child may read at any time.
class PdfSource {
 public:
  explicit PdfSource(std::string bytes) : bytes_(std::move(bytes)), size_(bytes_.size()) {}
  /// A file that cannot be opened has no bytes.
  explicit PdfSource(const std::filesystem::path& path);
  PdfSource(const PdfSource&) = delete;
  PdfSource& operator=(const PdfSource&) = delete;
  ~PdfSource();

  std::size_t size() const { return size_; }

  /// Returns how many bytes there were.
  std::size_t copy(char* to, std::size_t count, std::size_t offset) const noexcept;
  std::string part(std::size_t offset, std::size_t count) const;
  /// `size()` if the mark does not come.
  std::size_t find(std::string_view mark, std::size_t offset) const;

 private:
  std::string bytes_;
  std::size_t size_ = 0;
  /// A descriptor, or on Windows a handle.
  std::intptr_t file_ = -1;
};

}  // namespace mortar::detail
