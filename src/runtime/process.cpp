#include "runtime/process.hpp"

#include <cstdlib>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace mortar::detail {

void watch_exit_and_fork() {
  std::atexit([] { exit_has_begun = true; });
  ++libraries_started;
#if !defined(_WIN32)
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { ++forks_seen; });
#endif
}

}  // namespace mortar::detail
