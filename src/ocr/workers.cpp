#include "ocr/workers.hpp"

#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <tuple>

#include <mortar/runtime.hpp>

#include "support/forks.hpp"
#include "support/thread_pool.hpp"

namespace mortar::ocr {

/// Shares the turns of loops between their callers and helpers, which are tasks of a pool. Callers
/// do the work that no helper takes, so a pool with fewer threads is only slower.
class Workers::Team {
 public:
  explicit Team(int threads) : threads_(threads), pool_(threads - 1) {}

  void for_each(std::size_t count, const std::function<void(std::size_t)>& task);

 private:
  struct Loop;
  void call_helpers(std::size_t wanted);
  void run_next(Loop& loop, std::unique_lock<std::mutex>& lock);
  void help();
  int working() const { return callers_ + busy_helpers_; }

  std::mutex mutex_;
  std::condition_variable helper_done_;
  std::list<Loop*> loops_;  ///< Those with tasks not yet begun, oldest first.
  int threads_;
  int callers_ = 0;
  int called_helpers_ = 0;  ///< Those that are busy, and those on their way.
  int busy_helpers_ = 0;
  detail::ThreadPool pool_;  ///< Last, so that its threads end before what they use does.
};

struct Workers::Team::Loop {
  const std::function<void(std::size_t)>& task;
  std::size_t count;
  std::size_t next = 0;
  int running = 0;
  std::exception_ptr error;
  std::condition_variable finished;
};

void Workers::Team::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count == 0) return;
  Loop loop{task, count};
  std::unique_lock lock(mutex_);
  loops_.push_back(&loop);
  ++callers_;
  call_helpers(count - 1);
  while (true) {
    // A helper that has the last free processor leaves it to the caller after its task.
    helper_done_.wait(lock, [&] { return working() <= threads_ || busy_helpers_ == 0; });
    if (loop.next == count) break;
    run_next(loop, lock);
  }
  --callers_;
  if (!loops_.empty()) call_helpers(1);
  loop.finished.wait(lock, [&] { return loop.running == 0; });
  if (loop.error) std::rethrow_exception(loop.error);
}

void Workers::Team::call_helpers(std::size_t wanted) try {
  for (; wanted > 0 && callers_ + called_helpers_ < threads_; --wanted) {
    pool_.add([this] { help(); });
    ++called_helpers_;
  }
} catch (const std::bad_alloc&) {
  return;  // The caller must see its loop through, since others may be working on it.
}

void Workers::Team::run_next(Loop& loop, std::unique_lock<std::mutex>& lock) {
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

void Workers::Team::help() {
  std::unique_lock lock(mutex_);
  while (!loops_.empty() && working() < threads_) {
    ++busy_helpers_;
    run_next(*loops_.front(), lock);
    --busy_helpers_;
    helper_done_.notify_all();
  }
  --called_helpers_;
}

Workers::Workers(int threads)
    : team_(std::make_unique<Team>(threads > 0 ? threads : available_cores())),
      generation_(detail::process_generation()) {}

Workers::~Workers() {
  if (generation_ != detail::process_generation())
    std::ignore = team_.release();  // it would wait for the parent's threads
}

void Workers::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (generation_ == detail::process_generation()) return team_->for_each(count, task);
  for (std::size_t index = 0; index < count; ++index) task(index);
}

}  // namespace mortar::ocr
