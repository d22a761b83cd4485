#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>

namespace mortar::python {

/// Gives a token that stops when `outer` does, or when the time is up.
class TimeLimit {
 public:
  using Clock = std::chrono::steady_clock;

  static Clock::time_point after(double seconds) {
    constexpr double century = 3.2e9;
    return Clock::now() + std::chrono::duration_cast<Clock::duration>(
                              std::chrono::duration<double>(std::clamp(seconds, 0.0, century)));
  }

  TimeLimit(const std::stop_token& outer, Clock::time_point end)
      : forward_(outer, Request{source_}), timer_([this, end](const std::stop_token& finished) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_until(lock, finished, end, [] { return false; });
          source_.request_stop();
        }) {
    if (Clock::now() >= end) source_.request_stop();
  }

  std::stop_token token() const { return source_.get_token(); }

 private:
  struct Request {
    std::stop_source& source;
    void operator()() const { source.request_stop(); }
  };

  std::stop_source source_;
  std::stop_callback<Request> forward_;
  std::jthread timer_;
};

}  // namespace mortar::python
