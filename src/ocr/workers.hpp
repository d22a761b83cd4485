#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace mortar::ocr {

/// Threads that help callers through loops. They stand back while there are as many callers as
/// `threads`, so sharing a reader does not overload the processors. In a forked child, which has
/// none of them, each caller works alone.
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
  class Team;
  std::unique_ptr<Team> team_;
  unsigned generation_;
};

}  // namespace mortar::ocr
