#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "fast_cpu/basics.hpp"

namespace mortar::fast_cpu {

/// Shares numbered units of work between however many threads turn up, which the runtime does not
/// say. The first starts with all of them, and each that runs out takes the far half of the largest
/// share. So a thread mostly works on neighbouring units, and its rings and caches stay useful.
class WorkQueue {
 public:
  static constexpr Index most_units = 0xFFFFFFFF;

  explicit WorkQueue(Index workers) : shares_(workers) {}

  /// Only while no thread is at work. Fewer than `least_stolen` units are left to their owner.
  void reset(Index units, Index least_stolen) {
    least_stolen_ = least_stolen;
    joined_.store(0, std::memory_order_relaxed);
    shares_[0].units.store(pack({0, units}), std::memory_order_relaxed);
  }

  /// The calling thread's number, for take().
  Index join() { return joined_.fetch_add(1, std::memory_order_relaxed); }

  std::optional<Index> take(Index worker) {
    auto& own = shares_[worker].units;
    do {
      std::uint64_t seen = own.load(std::memory_order_relaxed);
      for (Range units = unpack(seen); !units.empty(); units = unpack(seen)) {
        if (own.compare_exchange_weak(seen, pack({units.begin + 1, units.end}))) return units.begin;
      }
    } while (steal(worker));
    return std::nullopt;
  }

 private:
  struct alignas(64) Share {
    std::atomic<std::uint64_t> units = 0;
  };

  static std::uint64_t pack(Range units) {
    return static_cast<std::uint64_t>(units.begin) << 32 | static_cast<std::uint64_t>(units.end);
  }

  static Range unpack(std::uint64_t bits) {
    return {static_cast<Index>(bits >> 32), static_cast<Index>(bits & most_units)};
  }

  bool steal(Index worker) {
    while (true) {
      Index victim = 0;
      std::uint64_t largest = 0;
      for (Index other = 0, count = joined_.load(std::memory_order_relaxed); other < count;
           ++other) {
        const std::uint64_t seen = shares_[other].units.load(std::memory_order_relaxed);
        if (unpack(seen).size() > unpack(largest).size()) {
          victim = other;
          largest = seen;
        }
      }
      const Range units = unpack(largest);
      // The owner is busy with one more unit, so the thief gets the odd one.
      const Index middle = units.begin + units.size() / 2;
      if (units.end - middle < least_stolen_) return false;
      if (shares_[victim].units.compare_exchange_strong(largest, pack({units.begin, middle}))) {
        shares_[worker].units.store(pack({middle, units.end}), std::memory_order_relaxed);
        return true;
      }
    }
  }

  std::vector<Share> shares_;
  std::atomic<Index> joined_ = 0;
  Index least_stolen_ = 1;
};

}  // namespace mortar::fast_cpu
