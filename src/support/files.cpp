#include "support/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <random>
#include <system_error>

#include "support/names.hpp"
#include "support/text.hpp"
#include "support/windows.hpp"

namespace mortar::detail {
namespace fs = std::filesystem;
namespace {

std::string last_system_error() { return std::generic_category().message(errno); }

#if defined(_WIN32)
using VolumeAndIndex = std::optional<std::array<DWORD, 3>>;

VolumeAndIndex volume_and_index(HANDLE handle) {
  BY_HANDLE_FILE_INFORMATION file{};
  if (GetFileInformationByHandle(handle, &file) == 0) return std::nullopt;
  return std::array{file.dwVolumeSerialNumber, file.nFileIndexHigh, file.nFileIndexLow};
}

VolumeAndIndex volume_and_index(const fs::path& path) {
  const HANDLE handle =
      CreateFileW(path.c_str(), 0, 0, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return std::nullopt;
  const VolumeAndIndex identity = volume_and_index(handle);
  CloseHandle(handle);
  return identity;
}
#endif

}  // namespace

void require_file(const fs::path& path, std::string_view role) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) {
    fail(ErrorCode::not_found, role, ' ', path, " does not exist");
  }
  if (error) fail(ErrorCode::io, "cannot open ", role, ' ', path, ": ", error.message());
  if (fs::is_directory(status)) {
    fail(ErrorCode::invalid_argument, role, ' ', path, " is a folder, not a file");
  }
}

std::string read_file(const fs::path& path, std::string_view role, std::size_t max_bytes) {
  require_file(path, role);
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(ErrorCode::io, "cannot open ", role, ' ', path, ": ", last_system_error());

  const auto check_size = [&](std::uintmax_t size) {
    if (size > max_bytes) {
      fail(ErrorCode::limit_exceeded, role, ' ', path, " is larger than the limit of ", max_bytes,
           " bytes");
    }
  };
  std::error_code not_regular;
  std::uintmax_t expected = fs::file_size(path, not_regular);
  if (not_regular) expected = 0;
  check_size(expected);

  std::string bytes;
  // One byte more than expected, so that the first read also finds the end.
  for (std::size_t step = expected + 1; file; step = std::max<std::size_t>(bytes.size(), 4096)) {
    const std::size_t filled = bytes.size();
    bytes.resize(filled + step);
    file.read(bytes.data() + filled, static_cast<std::streamsize>(step));
    bytes.resize(filled + static_cast<std::size_t>(file.gcount()));
    check_size(bytes.size());
  }
  if (file.bad()) fail(ErrorCode::io, "cannot read ", role, ' ', path, ": ", last_system_error());
  return bytes;
}

bool is_same_file(const fs::path& one, const fs::path& other) {
#if defined(_WIN32)
  // MinGW's equivalent() tells files apart by their drive letters, and a folder can have several.
  const auto identity = volume_and_index(one);
  return identity && identity == volume_and_index(other);
#else
  std::error_code absent;
  return fs::equivalent(one, other, absent);
#endif
}

bool is_standard_input(const fs::path& path) {
#if defined(_WIN32)
  const auto identity = volume_and_index(path);
  return identity && identity == volume_and_index(GetStdHandle(STD_INPUT_HANDLE));
#else
  return is_same_file("/dev/stdin", path);
#endif
}

fs::path temporary_beside(const fs::path& path) {
  std::random_device random;
  fs::path name = concat(".mortar-", random(), '-', random());
  name += path.extension();
  return path.parent_path() / name;
}

void require_free_space(const fs::path& path) {
  std::error_code unknown;
  const fs::space_info space = fs::space(fs::absolute(path, unknown).parent_path(), unknown);
  // Some network file systems give zero for every size.
  if (!unknown && space.capacity > 0 && space.available == 0) {
    fail(ErrorCode::io, "cannot write ", path, ": ", std::generic_category().message(ENOSPC));
  }
}

std::string environment_variable(const char* name) {
#if defined(_WIN32)
  // getenv() answers in the system's code page, and from one C library's copy of the variables.
  std::wstring value(32768, L'\0');
  value.resize(GetEnvironmentVariableW(widen(name).c_str(), value.data(), 32768));
  return narrow(value);
#else
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
#endif
}

bool environment_flag(const char* name) {
  const std::string value = lower_case(environment_variable(name));
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

}  // namespace mortar::detail
