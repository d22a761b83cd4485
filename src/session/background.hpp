#pragma once

// Mortar's own threads. They start when first needed and end when idle.

#include <chrono>
#include <functional>
#include <stop_token>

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

/// Queues a task that does not throw. When the process exits, tasks that have begun are asked to
/// stop through the token and waited for, and the rest are dropped.
void run_in_background(std::function<void(std::stop_token)> task);

}  // namespace mortar::detail
