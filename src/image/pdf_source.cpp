#include "image/pdf_source.hpp"

#if !defined(_WIN32)
#include <fcntl.h>
#include <unistd.h>
#endif

#include <algorithm>

#include "support/windows.hpp"

namespace mortar::detail {
namespace {

#if defined(_WIN32)
HANDLE handle_of(std::intptr_t file) { return reinterpret_cast<HANDLE>(file); }

/// Others may still replace the file, as a searchable copy of it does.
std::intptr_t open_file(const std::filesystem::path& path) {
  return reinterpret_cast<std::intptr_t>(CreateFileW(path.c_str(), GENERIC_READ,
                                                     FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
                                                     OPEN_EXISTING, 0, nullptr));
}

std::int64_t size_of(std::intptr_t file) {
  LARGE_INTEGER size{};
  GetFileSizeEx(handle_of(file), &size);
  return size.QuadPart;
}

std::int64_t read_at(std::intptr_t file, char* to, std::size_t count, std::uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD done = 0;
  ReadFile(handle_of(file), to, static_cast<DWORD>(count), &done, &place);
  return done;
}

void close_file(std::intptr_t file) { CloseHandle(handle_of(file)); }
#else
int open_file(const std::filesystem::path& path) {
  return open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

std::int64_t size_of(int file) { return lseek(file, 0, SEEK_END); }

std::int64_t read_at(int file, char* to, std::size_t count, std::size_t offset) {
  return pread(file, to, count, static_cast<off_t>(offset));
}

void close_file(int file) { close(file); }
#endif

}  // namespace

PdfSource::PdfSource(const std::filesystem::path& path) : file_(open_file(path)) {
  if (file_ != -1) size_ = std::max<std::int64_t>(size_of(file_), 0);
}

PdfSource::~PdfSource() {
  if (file_ != -1) close_file(file_);
}

std::size_t PdfSource::copy(char* to, std::size_t count, std::size_t offset) const noexcept {
  if (offset >= size_) return 0;
  count = std::min(count, size_ - offset);
  if (file_ == -1) return std::copy_n(&bytes_[offset], count, to) - to;
  std::size_t done = 0;
  while (done < count) {
    const std::int64_t step = read_at(file_, to + done, count - done, offset + done);
    if (step <= 0) break;
    done += step;
  }
  return done;
}

std::string PdfSource::part(std::size_t offset, std::size_t count) const {
  std::string bytes(std::min(count, size_ - std::min(offset, size_)), '\0');
  bytes.resize(copy(bytes.data(), bytes.size(), offset));
  return bytes;
}

std::size_t PdfSource::find(std::string_view mark, std::size_t offset) const {
  for (std::size_t step = 256; offset < size_; step = std::min<std::size_t>(2 * step, 1 << 16)) {
    const std::size_t found = part(offset, step + mark.size()).find(mark);
    if (found != std::string::npos) return offset + found;
    offset += step;
  }
  return size_;
}

}  // namespace mortar::detail
