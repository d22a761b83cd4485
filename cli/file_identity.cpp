#include "file_identity.hpp"

#include "support/windows.hpp"

namespace mortar::cli {
namespace fs = std::filesystem;

#if defined(_WIN32)

namespace {

/// Empty unless the handle is of a file or a folder.
fs::path final_path_of(HANDLE handle) {
  std::wstring name(32768, L'\0');
  name.resize(GetFinalPathNameByHandleW(handle, name.data(), static_cast<DWORD>(name.size()), 0));
  return name;
}

/// MinGW's canonical() follows no link or junction, and keeps a short (8.3) name.
fs::path resolved(const fs::path& path) {
  const HANDLE handle =
      CreateFileW(path.c_str(), 0, 0, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  if (handle == INVALID_HANDLE_VALUE) {
    return path.has_relative_path() ? resolved(path.parent_path()) / path.filename() : path;
  }
  const fs::path final_path = final_path_of(handle);
  CloseHandle(handle);
  return final_path.empty() ? path : final_path;
}

}  // namespace

fs::path identity_of(const fs::path& path) {
  std::error_code ignored;
  std::wstring name = resolved(fs::absolute(path, ignored).lexically_normal());
  CharUpperBuffW(name.data(), static_cast<DWORD>(name.size()));
  return name;
}

#else

fs::path identity_of(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

#endif

}  // namespace mortar::cli
