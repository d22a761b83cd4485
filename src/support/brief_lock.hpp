#pragma once

// It needs nothing else of Mortar's, so the provider plug-in uses it too.

#include <array>
#include <cstdint>
#include <mutex>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace mortar::detail {

/// Guards the data at an address. fork() waits for it, so a child finds it free and the data whole.
///
/// Addresses share a few mutexes. So while one is held, take no other lock, wait for nothing, and
/// call neither a runtime nor a user's code, destructors included.
class [[nodiscard]] BriefLock {
 public:
  explicit BriefLock(const void* data) : lock_(slots[slot_of(data)].mutex) {}

 private:
  /// One to a cache line.
  struct alignas(64) Slot {
    std::mutex mutex;
  };

  static std::size_t slot_of(const void* data) {
    return static_cast<std::size_t>(reinterpret_cast<std::uintptr_t>(data) % slots.size());
  }
  static void lock_all() {
    for (Slot& slot : slots) slot.mutex.lock();
  }
  static void unlock_all() {
    for (Slot& slot : slots) slot.mutex.unlock();
  }

  /// A prime number of them, since addresses are aligned.
  static inline std::array<Slot, 13> slots{};
#if !defined(_WIN32)
  static inline const int held_across_fork = pthread_atfork(lock_all, unlock_all, unlock_all);
#endif

  std::lock_guard<std::mutex> lock_;
};

}  // namespace mortar::detail
