#include "support/thread_pool.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <memory>
#include <utility>

namespace mortar::detail {
namespace {

using namespace std::chrono_literals;

/// How many of some tasks begin while none may end, given `patience` to reach them all.
int tasks_begun_at_once(ThreadPool& pool, int tasks, std::chrono::milliseconds patience) {
  const auto begun = std::make_shared<std::atomic<int>>(0);
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  for (int task = 0; task < tasks; ++task) {
    pool.add([begun, released] {
      ++*begun;
      released.wait();
    });
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (*begun < tasks && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
  const int count = *begun;
  release.set_value();
  return count;
}

TEST(ThreadPool, RunsAsManyTasksAtOnceAsItMayHaveThreads) {
  ThreadPool standing(3);
  ThreadPool growing(3, 1h);
  for (ThreadPool* pool : {&standing, &growing}) {
    EXPECT_EQ(tasks_begun_at_once(*pool, 3, 60s), 3);
    EXPECT_LE(tasks_begun_at_once(*pool, 4, 50ms), 3);
  }
}

TEST(ThreadPool, AnIdleThreadEndsAndAnotherTakesItsPlace) {
  ThreadPool pool(1, 1ms);
  thread_local bool is_used = false;
  const auto finds_used_thread = [&] {
    const auto answer = std::make_shared<std::promise<bool>>();
    std::future<bool> found = answer->get_future();
    pool.add([answer] { answer->set_value(std::exchange(is_used, true)); });
    return found.get();
  };
  ASSERT_FALSE(finds_used_thread());
  int tries = 0;
  do {
    std::this_thread::sleep_for(20ms);
  } while (finds_used_thread() && ++tries < 500);
  EXPECT_LT(tries, 500);
}

TEST(ThreadPool, ClosingDropsWhatWaitsAndEndingAwaitsWhatRuns) {
  std::atomic<int> ended = 0;
  std::promise<void> begun;
  std::promise<void> closed;
  {
    ThreadPool pool(1);
    pool.add([&] {
      begun.set_value();
      closed.get_future().wait();
      std::this_thread::sleep_for(10ms);
      ended += 1;
    });
    pool.add([&] { ended += 10; });
    begun.get_future().wait();
    pool.close();
    closed.set_value();
  }
  EXPECT_EQ(ended, 1);
}

}  // namespace
}  // namespace mortar::detail
