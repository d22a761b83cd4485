#pragma once

// The two moments at which a runtime's objects stop being usable: exit and fork.

#include <atomic>

#include "support/forks.hpp"

namespace mortar::detail {

inline std::atomic<bool> exit_has_begun{false};
/// How many runtimes and plug-ins have made their static objects.
inline std::atomic<unsigned> libraries_started{0};

/// True once the runtime's own static objects may be gone. Handles are then leaked, not released.
inline bool process_is_exiting() noexcept { return exit_has_begun.load(std::memory_order_relaxed); }

/// Call after a runtime has made its static objects: exit handlers run in reverse order.
void watch_exit();

/// One T for each process, never destroyed. A forked child gets a new one, since the parent's may
/// be locked and has lost its threads.
template <class T>
T& per_process() {
  struct Instance {
    unsigned generation = process_generation();
    Instance* inherited = nullptr;
    T object;
  };
  static std::atomic<Instance*> current{nullptr};
  Instance* instance = current.load();
  while (instance == nullptr || instance->generation != process_generation()) {
    auto* fresh = new Instance{.inherited = instance};
    if (current.compare_exchange_strong(instance, fresh)) return fresh->object;
    delete fresh;
  }
  return instance->object;
}

}  // namespace mortar::detail
