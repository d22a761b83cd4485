#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace mortar::ocr {

/// Threads that help callers through loops. They stand back while there are as many callers as
/// `threads`, so sharing a reader does not overload the processors.
class Workers {
 public:
  /// Counts the caller's thread, so 1 starts none. 0 is `available_cores()`.
  explicit Workers(int threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Calls `task` for 0 to count - 1. An exception skips those not begun, and is rethrown.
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

}  // namespace mortar::ocr
