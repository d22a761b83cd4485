#include "runtime/process.hpp"

#include <cstdlib>

namespace mortar::detail {

void watch_exit() {
  std::atexit([] { exit_has_begun = true; });
  ++libraries_started;
}

}  // namespace mortar::detail
