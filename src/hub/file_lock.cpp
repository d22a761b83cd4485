#include "hub/file_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#if defined(_WIN32)
#include <io.h>
#include <sys/locking.h>
#else
#include <sys/file.h>
#include <unistd.h>
#endif

#include <cerrno>
#include <set>
#include <system_error>
#include <utility>

#include "support/brief_lock.hpp"
#include "support/text.hpp"

namespace mortar::hub {
namespace {

[[noreturn]] void fail_to_lock(const std::filesystem::path& path) {
  detail::fail(ErrorCode::io, "cannot lock ", path, ": ", std::generic_category().message(errno));
}

/// The file of each lock in the process. It is never destroyed, and a BriefLock guards the files
/// with it.
std::set<int*>* lock_files = nullptr;

detail::BriefLock guard_lock_files() {
  return detail::BriefLock(static_cast<const void*>(&lock_files));
}

#if !defined(_WIN32)
/// A forked child would hold its parent's locks for as long as it lives, and wait for itself.
void close_lock_files() {
  if (lock_files == nullptr) return;
  for (int* file : *lock_files) {
    if (*file >= 0) close(std::exchange(*file, -1));
  }
  lock_files->clear();
}

[[maybe_unused]] const int watches_forks = pthread_atfork(nullptr, nullptr, close_lock_files);
#endif

}  // namespace

FileLock::FileLock(std::filesystem::path path) : path_(std::move(path)) {
  std::filesystem::create_directories(path_.parent_path());
  const auto guard = guard_lock_files();
  if (lock_files == nullptr) lock_files = new std::set<int*>;
  lock_files->insert(&file_);
}

FileLock::~FileLock() {
  const auto guard = guard_lock_files();
  release();
  lock_files->erase(&file_);
}

void FileLock::release() noexcept {
  if (file_ >= 0) close(std::exchange(file_, -1));
}

#if defined(_WIN32)
bool FileLock::try_acquire() {
  release();
  file_ = _wopen(path_.c_str(), _O_RDWR | _O_CREAT | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
  if (file_ < 0) fail_to_lock(path_);
  return _locking(file_, _LK_NBLCK, 1) == 0;
}
#else
bool FileLock::try_acquire() {
  const auto guard = guard_lock_files();
  release();
  file_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  // Another user's lock file in a shared cache can be locked without the right to write it.
  if (file_ < 0 && errno == EACCES) {
    file_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
    if (file_ < 0) errno = EACCES;
  }
  if (file_ < 0) fail_to_lock(path_);
  if (flock(file_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) fail_to_lock(path_);
    return false;
  }
  // Some versions of Python's filelock delete the file on release; a lock on that guards nothing.
  struct stat status = {};
  return fstat(file_, &status) != 0 || status.st_nlink > 0;
}
#endif

}  // namespace mortar::hub
