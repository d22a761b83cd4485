#pragma once

#include <chrono>
#include <functional>

namespace mortar::detail {

/// Calls `action` on another thread once `delay` has passed, unless it is destroyed first.
class Alarm {
 public:
  Alarm(std::chrono::nanoseconds delay, std::function<void()> action);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

 private:
  struct Clock;

  std::chrono::steady_clock::time_point due_;
  std::function<void()> action_;
};

}  // namespace mortar::detail
