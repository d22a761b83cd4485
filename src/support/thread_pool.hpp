#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>

namespace mortar::detail {

/// Threads that take tasks from a queue, oldest first. A forked child has none of them, so it must
/// neither use nor destroy its parent's pool.
class ThreadPool {
 public:
  /// Starts the threads now, or as many of them as the system allows, and keeps them.
  explicit ThreadPool(std::size_t threads) {
    const std::lock_guard lock(mutex_);
    try {
      while (threads_.size() < threads) start_thread();
    } catch (const std::system_error&) {
      return;
    }
  }
  /// Starts threads as tasks need them. One that has been idle for `lifetime` ends.
  ThreadPool(std::size_t most_threads, std::chrono::milliseconds lifetime)
      : growth_limit_(most_threads), idle_lifetime_(lifetime) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  /// Closes the pool and waits for the tasks that have begun.
  ~ThreadPool() {
    close();
    for (std::thread& thread : threads_) thread.join();
  }

  /// The task must not throw. If a thread is needed and cannot start, this throws and drops it.
  void add(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    const bool all_taken = threads_.size() <= busy_ + queue_.size();
    if (all_taken && threads_.size() < growth_limit_) start_thread();
    queue_.push_back(std::move(task));
    has_work_.notify_one();
  }

  /// No further task begins.
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    has_work_.notify_all();
  }

  /// Waits until no task is running, other than one that makes this call.
  void wait_for_running_tasks(std::chrono::milliseconds limit) {
    std::unique_lock lock(mutex_);
    const std::size_t own_task = pool_of_this_thread == this ? 1 : 0;
    task_ended_.wait_for(lock, limit, [&] { return busy_ <= own_task; });
  }

 private:
  using Threads = std::list<std::thread>;

  void start_thread() {
    Threads started(1);
    started.front() = std::thread([this, self = started.begin()] { work(self); });
    threads_.splice(threads_.end(), started);
  }

  /// False if the thread is to end.
  bool wait_for_task(std::unique_lock<std::mutex>& lock) {
    const auto is_needed = [&] { return closed_ || !queue_.empty(); };
    if (idle_lifetime_) return has_work_.wait_for(lock, *idle_lifetime_, is_needed) && !closed_;
    has_work_.wait(lock, is_needed);
    return !closed_;
  }

  void work(Threads::iterator self) {
    pool_of_this_thread = this;
    std::unique_lock lock(mutex_);
    while (wait_for_task(lock)) {
      std::function<void()> task = std::move(queue_.front());
      queue_.pop_front();
      ++busy_;
      lock.unlock();
      task();
      task = nullptr;  // What it holds may be slow to release, or may add a task.
      lock.lock();
      --busy_;
      task_ended_.notify_all();
    }
    if (closed_) return;  // The list is the destructor's from now on.
    self->detach();
    threads_.erase(self);
  }

  static inline thread_local const ThreadPool* pool_of_this_thread = nullptr;

  const std::size_t growth_limit_ = 0;
  const std::optional<std::chrono::milliseconds> idle_lifetime_{};
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable task_ended_;
  std::deque<std::function<void()>> queue_;
  Threads threads_;
  std::size_t busy_ = 0;
  bool closed_ = false;
};

}  // namespace mortar::detail
