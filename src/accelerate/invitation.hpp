#pragma once

// A provider that is registered can reach any session, through a selection policy or a program that
// asks for every provider. So this library registers itself as the plug-in, and offers a fast-cpu
// that takes no node unless the loading thread has invited it.

#include <cstddef>
#include <string>

#include "fast_cpu/listener.hpp"

namespace mortar::accelerate {

/// While one lives, fast-cpu may take nodes of the sessions that this thread loads.
class Invitation {
 public:
  Invitation();
  Invitation(const Invitation&) = delete;
  Invitation& operator=(const Invitation&) = delete;
  ~Invitation();

 private:
  bool outer_;
};

/// Hears what fast-cpu takes of the model that this thread loads. Throws if there is no fast-cpu.
class Hearing {
 public:
  Hearing();
  Hearing(const Hearing&) = delete;
  Hearing& operator=(const Hearing&) = delete;
  ~Hearing();

  /// "fast-cpu took 120 of 130 nodes"
  const std::string& outcome() const { return outcome_; }

 private:
  static void hear(void* self, const fast_cpu::Tally* tallies, std::size_t count) noexcept;
  static void hear_precision(void* self, const fast_cpu::PrecisionTally& tally) noexcept;

  fast_cpu::Listen* listen_;
  fast_cpu::Listener listener_{hear, this, hear_precision};
  const fast_cpu::Listener* outer_;
  bool was_shown_ = false;
  std::string outcome_ = "fast-cpu was not shown the model";
};

}  // namespace mortar::accelerate
