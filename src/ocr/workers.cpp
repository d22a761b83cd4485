#include "ocr/workers.hpp"

#include <exception>
#include <system_error>

#include <mortar/runtime.hpp>

namespace mortar::ocr {

struct Workers::Loop {
  const std::function<void(std::size_t)>& task;
  std::size_t count;
  std::size_t next = 0;
  int running = 0;
  std::exception_ptr error;
  std::condition_variable finished;
};

Workers::Workers(int threads) : threads_(threads > 0 ? threads : available_cores()) {
  try {
    for (int index = 1; index < threads_; ++index) helpers_.emplace_back([this] { help(); });
  } catch (const std::system_error&) {
    return;  // Callers do the work that no helper takes, so fewer threads are only slower.
  }
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  has_work_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Workers::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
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

void Workers::run_next(Loop& loop, std::unique_lock<std::mutex>& lock) {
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

void Workers::help() {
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

}  // namespace mortar::ocr
