#include "runtime/fork_locks.hpp"

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

// Its handlers are registered first, so fork() takes those locks after it has waited for these.
#include "support/brief_lock.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

using namespace std::chrono_literals;

std::mutex start_up;
thread_local int start_up_depth = 0;
/// In a child: the thread that held `start_up` is gone.
bool start_up_was_cut_short = false;

std::atomic<int> delaying_threads = 0;
std::atomic<int> forking_threads = 0;
thread_local int delay_depth = 0;

#if !defined(_WIN32)
thread_local bool locked_for_fork = false;

template <class Condition>
bool wait_until(Condition holds, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

int own_delay() { return delay_depth > 0 ? 1 : 0; }

void before_fork() {
  ++forking_threads;
  // A load that takes longer holds the runtime's locks for very little of its time.
  wait_until([] { return delaying_threads == own_delay(); }, 1s);
  if (start_up_depth > 0 || start_up_was_cut_short) return;
  locked_for_fork = wait_until([] { return start_up.try_lock(); }, 5s);
}

void after_fork() {
  if (locked_for_fork) start_up.unlock();
  locked_for_fork = false;
  --forking_threads;
}

void become_child() {
  start_up_was_cut_short = !locked_for_fork && start_up_depth == 0;
  after_fork();
  forking_threads = 0;
  delaying_threads = own_delay();
}

[[maybe_unused]] const int watches_forks = pthread_atfork(before_fork, after_fork, become_child);
#endif

}  // namespace

StartUpLock::StartUpLock() {
  if (start_up_was_cut_short) {
    fail(ErrorCode::unsupported,
         "this process was forked while another thread was starting a runtime or a provider, "
         "which cannot be finished here; fork before or after that");
  }
  if (start_up_depth++ == 0) start_up.lock();
}

StartUpLock::~StartUpLock() {
  if (--start_up_depth == 0) start_up.unlock();
}

DelayFork::DelayFork() noexcept {
  if (delay_depth++ > 0) return;
  ++delaying_threads;
  // A fork that is waiting goes first, unless it waits for this thread anyway.
  while (forking_threads > 0 && start_up_depth == 0) {
    --delaying_threads;
    while (forking_threads > 0) std::this_thread::sleep_for(100us);
    ++delaying_threads;
  }
}

DelayFork::~DelayFork() {
  if (--delay_depth == 0) --delaying_threads;
}

}  // namespace mortar::detail
