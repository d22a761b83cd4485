#include "session/background.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include <mortar/runtime.hpp>

#include "runtime/process.hpp"

namespace mortar::detail {
namespace {

using namespace std::chrono_literals;

class Workers {
 public:
  void add(std::function<void(std::stop_token)> task) {
    const std::lock_guard lock(mutex_);
    if (threads_ < busy_ + queue_.size() + 1 && threads_ < limit_) {
      std::thread([this] { work(); }).detach();
      ++threads_;
    }
    queue_.push_back(std::move(task));
    has_work_.notify_one();
  }

  /// A run that outlived the runtime's static objects would crash the exit.
  void stop_and_wait() {
    exiting_.request_stop();
    std::unique_lock lock(mutex_);
    const std::size_t own_task = is_worker ? 1 : 0;
    // The limit is for a callback that waits for the thread that is exiting.
    task_ended_.wait_for(lock, 10s, [&] { return busy_ <= own_task; });
  }

 private:
  void work() {
    is_worker = true;
    std::unique_lock lock(mutex_);
    while (has_work_.wait_for(lock, idle_lifetime, [&] { return !queue_.empty(); }) &&
           !exiting_.stop_requested()) {
      auto task = std::move(queue_.front());
      queue_.pop_front();
      ++busy_;
      lock.unlock();
      task(exiting_.get_token());
      task = nullptr;
      lock.lock();
      --busy_;
      task_ended_.notify_all();
    }
    --threads_;
  }

  static inline thread_local bool is_worker = false;

  const std::size_t limit_ = static_cast<std::size_t>(std::max(2, available_cores()));
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable task_ended_;
  std::deque<std::function<void(std::stop_token)>> queue_;
  std::size_t threads_ = 0;
  std::size_t busy_ = 0;
  std::stop_source exiting_;
};

}  // namespace

void run_in_background(std::function<void(std::stop_token)> task) {
#if defined(__EMSCRIPTEN__)
  // There are no threads, and the program already runs apart from the page.
  return task({});
#endif
  // Exit handlers run in reverse order, so this one is registered again after each new runtime.
  static std::atomic<unsigned> registered_for{0};
  if (const unsigned started = libraries_started; registered_for.exchange(started) != started) {
    std::atexit([] { per_process<Workers>().stop_and_wait(); });
  }
  per_process<Workers>().add(std::move(task));
}

}  // namespace mortar::detail
