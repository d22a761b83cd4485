#include "session/alarm.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "runtime/process.hpp"
#include "session/background.hpp"

namespace mortar::detail {

using namespace std::chrono_literals;

struct Alarm::Clock {
  void keep_time() {
    std::unique_lock lock(mutex);
    while (changed.wait_for(lock, idle_lifetime, [&] { return !alarms.empty(); })) {
      const auto [due, alarm] = *alarms.begin();
      if (std::chrono::steady_clock::now() < due) {
        changed.wait_until(lock, due);
      } else {
        // Under the lock, so that an alarm cannot be destroyed while it rings.
        alarm->action_();
        alarms.erase(alarms.begin());
      }
    }
    running = false;
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::set<std::pair<std::chrono::steady_clock::time_point, Alarm*>> alarms;
  bool running = false;
};

Alarm::Alarm(std::chrono::nanoseconds delay, std::function<void()> action)
    // The cap keeps `nanoseconds::max()` from overflowing the clock.
    : due_(std::chrono::steady_clock::now() +
           std::min<std::chrono::nanoseconds>(delay, 24h * 36500)),
      action_(std::move(action)) {
  Clock& clock = per_process<Clock>();
  const std::lock_guard lock(clock.mutex);
  if (!clock.running) {
    std::thread([&clock] { clock.keep_time(); }).detach();
    clock.running = true;
  }
  const auto position = clock.alarms.emplace(due_, this).first;
  if (position == clock.alarms.begin()) clock.changed.notify_one();
}

Alarm::~Alarm() {
  Clock& clock = per_process<Clock>();
  const std::lock_guard lock(clock.mutex);
  clock.alarms.erase({due_, this});
}

}  // namespace mortar::detail
