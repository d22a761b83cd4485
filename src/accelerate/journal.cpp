#include "accelerate/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>

#include "accelerate/names.hpp"

namespace mortar::accelerate {

void record(const std::string& subject, const std::string& outcome) {
  const char* path = std::getenv(journal_variable);
  const int file = path != nullptr ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (file < 0) return;
  // One write, so that the records of several processes do not mix.
  const std::string entry = subject + '\0' + outcome + '\0';
  [[maybe_unused]] const ssize_t written = write(file, entry.data(), entry.size());
  close(file);
}

void warn_once(const std::string& message) {
  static std::mutex mutex;
  static auto& given = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  if (given.insert(message).second) std::fprintf(stderr, "mortar: warning: %s\n", message.c_str());
}

}  // namespace mortar::accelerate
