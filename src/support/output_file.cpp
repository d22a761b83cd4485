#include "support/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#if defined(_WIN32)
#include <io.h>
#else
#include <unistd.h>
#endif
#if defined(__linux__)
#include <sys/xattr.h>
#endif

#include <cerrno>
#include <fstream>
#include <optional>
#include <system_error>
#include <utility>

#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

[[noreturn]] void fail_to_write(const fs::path& path, const std::system_error& error) {
  fail(ErrorCode::io, "cannot write ", path, ": ", error.code().message());
}

class OpenFile {
 public:
  OpenFile(const fs::path& path, int flags, [[maybe_unused]] bool is_private = false) {
#if defined(_WIN32)
    number_ = _wopen(path.c_str(), flags | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
#else
    number_ = open(path.c_str(), flags | O_CLOEXEC, is_private ? 0600 : 0666);
#endif
    if (number_ < 0) throw_errno();
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(number_); }

  void sync() const {
#if defined(_WIN32)
    if (_commit(number_) != 0) throw_errno();
#elif !defined(__EMSCRIPTEN__)  // its files are in memory
    if (fsync(number_) != 0 && errno != EINVAL && errno != ENOTSUP) throw_errno();
#endif
  }

  /// As far as the user may and the file system can. What fails leaves the file more private.
  void copy_access_from([[maybe_unused]] const fs::path& old) const {
#if !defined(_WIN32)
    struct stat status = {};
    if (stat(old.c_str(), &status) != 0) return;
    const bool same_group = fchown(number_, status.st_uid, status.st_gid) == 0 ||
                            fchown(number_, static_cast<uid_t>(-1), status.st_gid) == 0;
#if defined(__linux__)
    constexpr const char* key = "system.posix_acl_access";
    std::string list(65536, '\0');
    const ssize_t size = getxattr(old.c_str(), key, list.data(), list.size());
    if (size < 0) {
      fremovexattr(number_, key);  // the folder's default
    } else if (fsetxattr(number_, key, list.data(), static_cast<std::size_t>(size), 0) != 0) {
      return;
    }
#endif
    const mode_t mode = status.st_mode & 0777;
    // Another group gets only what everyone had.
    fchmod(number_, same_group ? mode : (mode & 0707) | (mode & 0007) << 3);
#endif
  }

 private:
  int number_;
};

/// Removes a file, unless it has been moved.
class Temporary {
 public:
  explicit Temporary(const fs::path& place) : path_(temporary_beside(place)) {
    const OpenFile created(path_, O_WRONLY | O_CREAT | O_EXCL, fs::exists(place));
  }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() {
    std::error_code moved;
    fs::remove(path_, moved);
  }

  const fs::path& path() const { return path_; }
  fs::path release() { return std::exchange(path_, {}); }

 private:
  fs::path path_;
};

/// Where the links from `path` end, which need not exist. Nothing if a rename cannot replace it.
std::optional<fs::path> replaceable_file(const fs::path& path) {
  // This throws for a loop of links, and for one that the system forbids following.
  const bool exists = fs::exists(path);
  if (exists && !fs::is_regular_file(path)) return std::nullopt;
  fs::path target = path;
  while (fs::is_symlink(target)) target = target.parent_path() / fs::read_symlink(target);
  // /dev/stdout may lead to a file that has no name any more.
  if (exists && !fs::exists(target)) return std::nullopt;
  return target;
}

void write_parts(const fs::path& path, std::initializer_list<std::string_view> parts) {
  std::ofstream file(path, std::ios::binary);
  for (const std::string_view part : parts) {
    file.write(part.data(), static_cast<std::streamsize>(part.size()));
  }
  file.close();
  if (!file) throw_errno();
}

void copy_contents(const fs::path& from, const fs::path& to) {
  std::ofstream file(to, std::ios::binary);
  if (fs::file_size(from) > 0) file << std::ifstream(from, std::ios::binary).rdbuf();
  file.flush();
  if (!file || (fs::is_regular_file(to) && fs::file_size(to) != fs::file_size(from))) throw_errno();
}

/// Makes a rename last. Not every system can, and the file is whole either way.
void sync_folder_of(const fs::path& path) {
  try {
    OpenFile(path.parent_path() / ".", O_RDONLY).sync();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
  }
}

void rename_over(const fs::path& finished, const fs::path& target) {
#if defined(_WIN32)
  // Windows can move a file that is being read, such as a PDF whose searchable copy this is, but
  // cannot replace it.
  constexpr int writable = 2;
  std::error_code refused;
  fs::rename(finished, target, refused);
  if (!refused) return;
  if (!fs::exists(target) || _waccess(target.c_str(), writable) != 0)
    throw std::system_error(refused);
  const fs::path old = temporary_beside(target);
  fs::rename(target, old);
  fs::rename(finished, target, refused);
  if (refused) {
    fs::rename(old, target);
    throw std::system_error(refused);
  }
  fs::remove(old, refused);
#else
  fs::rename(finished, target);
#endif
}

void replace(const fs::path& finished, const fs::path& target) {
  {
    const OpenFile file(finished, O_WRONLY);
    file.copy_access_from(target);
    file.sync();
  }
  rename_over(finished, target);
  sync_folder_of(target);
}

}  // namespace

fs::path create_temporary_for(const fs::path& path) try {
  return Temporary(path).release();
} catch (const std::system_error& error) {
  fail_to_write(path, error);
}

void move_into_place(const fs::path& finished, const fs::path& path) try {
  const std::optional<fs::path> target = replaceable_file(path);
  if (target == path) return replace(finished, path);
  if (target) {  // it may be on another file system
    const Temporary copy(*target);
    copy_contents(finished, copy.path());
    replace(copy.path(), *target);
  } else {
    copy_contents(finished, path);
  }
  fs::remove(finished);
} catch (const std::system_error& error) {
  fail_to_write(path, error);
}

void write_file(const fs::path& path, std::initializer_list<std::string_view> parts) try {
  const std::optional<fs::path> target = replaceable_file(path);
  if (!target) return write_parts(path, parts);
  const Temporary temporary(*target);
  write_parts(temporary.path(), parts);
  replace(temporary.path(), *target);
} catch (const std::system_error& error) {
  fail_to_write(path, error);
}

}  // namespace mortar::detail
