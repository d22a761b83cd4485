#include "ocr/workers.hpp"

#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>
#include <tuple>
#include <vector>

#include <mortar/runtime.hpp>

#if defined(_WIN32)
#include <process.h>
#else
#include <unistd.h>
#endif

namespace mortar::ocr {

class Workers::Pool {
 public:
  explicit Pool(int threads);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  void for_each(std::size_t count, const std::function<void(std::size_t)>& task);

 private:
  struct Loop;
  void run_next(Loop& loop, std::unique_lock<std::mutex>& lock);
  void help();
  int working() const { return callers_ + busy_helpers_; }

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable helper_done_;
  std::list<Loop*> loops_;  ///< Those with tasks not yet begun, oldest first.
  int threads_;
  int callers_ = 0;
  int busy_helpers_ = 0;
  bool closing_ = false;
  std::vector<std::thread> helpers_;
};

struct Workers::Pool::Loop {
  const std::function<void(std::size_t)>& task;
  std::size_t count;
  std::size_t next = 0;
  int running = 0;
  std::exception_ptr error;
  std::condition_variable finished;
};

Workers::Pool::Pool(int threads) : threads_(threads > 0 ? threads : available_cores()) {
  try {
    for (int index = 1; index < threads_; ++index) helpers_.emplace_back([this] { help(); });
  } catch (const std::system_error&) {
    return;  // Callers do the work that no helper takes, so fewer threads are only slower.
  }
}

Workers::Pool::~Pool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  has_work_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Workers::Pool::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count == 0) return;
  Loop loop{task, count};
  std::unique_lock lock(mutex_);
  ++callers_;
  loops_.push_back(&loop);
  if (count > 1) has_work_.notify_all();
  while (true) {
    // A helper that has the last free processor leaves it to the caller after its task.
    helper_done_.wait(lock, [&] { return working() <= threads_ || busy_helpers_ == 0; });
    if (loop.next == count) break;
    run_next(loop, lock);
  }
  --callers_;
  if (!loops_.empty()) has_work_.notify_one();
  loop.finished.wait(lock, [&] { return loop.running == 0; });
  if (loop.error) std::rethrow_exception(loop.error);
}

void Workers::Pool::run_next(Loop& loop, std::unique_lock<std::mutex>& lock) {
  const std::size_t index = loop.next++;
  if (loop.next == loop.count) loops_.remove(&loop);
  if (loop.error) return;
  ++loop.running;
  lock.unlock();
  std::exception_ptr error;
  try {
    loop.task(index);
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  if (!loop.error) loop.error = error;
  if (--loop.running == 0) loop.finished.notify_one();
}

void Workers::Pool::help() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return closing_ || (!loops_.empty() && working() < threads_); });
    if (closing_) return;
    ++busy_helpers_;
    run_next(*loops_.front(), lock);
    --busy_helpers_;
    helper_done_.notify_all();
  }
}

Workers::Workers(int threads) : pool_(std::make_unique<Pool>(threads)), process_(getpid()) {}

Workers::~Workers() {
  if (process_ != getpid())
    std::ignore = pool_.release();  // it would wait for the parent's threads
}

void Workers::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (process_ == getpid()) return pool_->for_each(count, task);
  for (std::size_t index = 0; index < count; ++index) task(index);
}

}  // namespace mortar::ocr
