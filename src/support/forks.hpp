#pragma once

// Telling a forked child from its parent. Each library counts for itself, so compare only numbers
// that came from the same one.

#include <atomic>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace mortar::detail {

inline std::atomic<unsigned> forks_seen{0};
#if !defined(_WIN32)
inline const int counts_forks = pthread_atfork(nullptr, nullptr, [] { ++forks_seen; });
#endif

/// Differs between a process and its forked child, in which no other thread survives.
inline unsigned process_generation() noexcept { return forks_seen.load(std::memory_order_relaxed); }

}  // namespace mortar::detail
