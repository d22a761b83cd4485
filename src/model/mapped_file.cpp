#include "model/mapped_file.hpp"

#if !defined(_WIN32)
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <string>

#include "support/files.hpp"
#include "support/windows.hpp"

namespace mortar::detail {
namespace {

#if defined(_WIN32)
std::shared_ptr<const void> map(const std::filesystem::path& path, std::size_t size) {
  HANDLE file = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                            nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) return nullptr;
  HANDLE mapping = CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  CloseHandle(file);
  if (mapping == nullptr) return nullptr;
  void* start = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size);
  CloseHandle(mapping);
  if (start == nullptr) return nullptr;
  return {start, [](void* view) { UnmapViewOfFile(view); }};
}
#else
std::shared_ptr<const void> map(const std::filesystem::path& path, std::size_t size) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return nullptr;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (start == MAP_FAILED) return nullptr;
  return {start, [size](void* view) { munmap(view, size); }};
}
#endif

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path, std::string_view role) {
  std::error_code not_regular;
  const auto size = static_cast<std::size_t>(std::filesystem::file_size(path, not_regular));
  if (!not_regular && size > 0) owner_ = map(path, size);
  if (owner_) {
    bytes_ = {static_cast<const char*>(owner_.get()), size};
    return;
  }
  // This also explains a file that is missing, unreadable or a folder.
  constexpr std::size_t protobuf_limit = (std::size_t{1} << 31) - 1;
  const auto copy = std::make_shared<const std::string>(read_file(path, role, protobuf_limit));
  bytes_ = *copy;
  owner_ = copy;
}

}  // namespace mortar::detail
