#pragma once

// What fork() waits for, so that the child does not inherit a runtime's locks while they are held.
// It waits only so long, since a callback may be waiting for the thread that forks.

namespace mortar::detail {

/// Held by one thread at a time while it loads and starts a library. That thread may take it again.
/// If a fork could not wait for it, taking it in the child throws.
class [[nodiscard]] StartUpLock {
 public:
  StartUpLock();
  StartUpLock(const StartUpLock&) = delete;
  StartUpLock& operator=(const StartUpLock&) = delete;
  ~StartUpLock();
};

/// Held by any number of threads while they make or release sessions.
class [[nodiscard]] DelayFork {
 public:
  DelayFork() noexcept;
  DelayFork(const DelayFork&) = delete;
  DelayFork& operator=(const DelayFork&) = delete;
  ~DelayFork();
};

}  // namespace mortar::detail
