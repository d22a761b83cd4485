#pragma once

// SignalSemaphore: a semaphore that a signal handler may release.

#if defined(_WIN32)
#include <semaphore>
#elif defined(__APPLE__)
#include <mach/mach.h>
#else
#include <semaphore.h>
#endif

namespace mortar::python {

#if defined(_WIN32)

/// Windows gives the handler a thread of its own, where it may do anything.
struct SignalSemaphore : std::counting_semaphore<> {
  SignalSemaphore() : std::counting_semaphore<>(0) {}
};

#elif defined(__APPLE__)

/// macOS has sem_init, but it always fails.
class SignalSemaphore {
 public:
  SignalSemaphore() { semaphore_create(mach_task_self(), &count_, SYNC_POLICY_FIFO, 0); }

  void release() noexcept { semaphore_signal(count_); }
  void acquire() noexcept {
    while (semaphore_wait(count_) != KERN_SUCCESS) continue;
  }

 private:
  semaphore_t count_{};
};

#else

class SignalSemaphore {
 public:
  SignalSemaphore() { sem_init(&count_, 0, 0); }

  void release() noexcept { sem_post(&count_); }
  void acquire() noexcept {
    while (sem_wait(&count_) != 0) continue;
  }

 private:
  sem_t count_{};
};

#endif

}  // namespace mortar::python
