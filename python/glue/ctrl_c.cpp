#include "ctrl_c.hpp"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <mutex>
#include <thread>

#include "signal_semaphore.hpp"

namespace mortar::python {
namespace {

using namespace std::chrono_literals;

/// A signal handler may not take the locks of a stop source, so it wakes a thread that does.
class Listener {
 public:
  Listener() {
    std::thread([this] { listen(); }).detach();
  }

  void notify() noexcept {
    ++unheard_;
    signals_.release();
  }

  std::stop_token token() {
    // Or a signal that Python has already handled would stop the next run.
    while (unheard_ > 0) std::this_thread::yield();
    if (source_.stop_requested()) {
      const std::lock_guard lock(mutex_);
      source_ = std::stop_source();
    }
    return source_.get_token();
  }

 private:
  void listen() {
    while (true) {
      signals_.acquire();
      const std::lock_guard lock(mutex_);
      source_.request_stop();
      --unheard_;
    }
  }

  SignalSemaphore signals_;
  std::atomic<int> unheard_ = 0;
  std::mutex mutex_;
  std::stop_source source_;
};

std::atomic<Listener*> listener = nullptr;
std::atomic<void (*)(int)> pythons_handler = nullptr;

void on_sigint(int number) {
  const int interrupted_errno = errno;
  pythons_handler.load()(number);
  if (Listener* current = listener) current->notify();
  errno = interrupted_errno;
}

#if defined(_WIN32)
void put_handler_in_front() {
  const auto handler = std::signal(SIGINT, SIG_GET);
  if (handler == SIG_DFL || handler == SIG_IGN || handler == SIG_ERR) return;
  if (pythons_handler != nullptr && handler != pythons_handler) return;
  pythons_handler = handler;
  std::signal(SIGINT, on_sigint);
}
#else
void put_handler_in_front() {
  struct sigaction action{};
  sigaction(SIGINT, nullptr, &action);
  const auto handler = action.sa_handler;
  if ((action.sa_flags & SA_SIGINFO) != 0 || handler == SIG_DFL || handler == SIG_IGN) return;
  // Python has one C handler. Any other may be a library's that calls ours, which would loop.
  if (pythons_handler != nullptr && handler != pythons_handler) return;
  pythons_handler = handler;
  action.sa_handler = on_sigint;
  sigaction(SIGINT, &action, nullptr);
}
#endif

}  // namespace

std::stop_token ctrl_c_token() {
  if (listener == nullptr) listener = new Listener;
  // Each signal.signal() removes our handler, and asyncio and Jupyter call it often. Looking costs
  // a system call, which a tight loop of tiny runs should not pay each time.
  static std::chrono::steady_clock::time_point last_look;
  if (const auto now = std::chrono::steady_clock::now(); now - last_look > 100us) {
    last_look = now;
    put_handler_in_front();
  }
  return listener.load()->token();
}

void forget_ctrl_c_listener() noexcept { listener = nullptr; }

}  // namespace mortar::python
