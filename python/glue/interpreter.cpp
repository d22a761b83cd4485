#include "interpreter.hpp"

#if !defined(_WIN32)
#include <pthread.h>
#endif

#include <atomic>
#include <chrono>
#include <thread>

#include <mortar/error.hpp>

#include "ctrl_c.hpp"
#include "support/forks.hpp"

namespace mortar::python {
namespace {

using namespace std::chrono_literals;

unsigned long main_thread_id = 0;
std::atomic<int> threads_at_work = 0;
std::stop_source* exiting = nullptr;

/// Once the interpreter is closing, it ends a daemon thread that asks for the lock by unwinding its
/// stack, which would abort the process at the first destructor. The thread sleeps here instead.
template <class TakeLock>
auto lock_or_sleep(TakeLock take_lock) {
  try {
    return take_lock();
  } catch (...) {
    while (true) std::this_thread::sleep_for(1h);
  }
}

class ReleasedLock {
 public:
  ReleasedLock() {
    ++threads_at_work;
    thread_ = PyEval_SaveThread();
  }
  ReleasedLock(const ReleasedLock&) = delete;
  ReleasedLock& operator=(const ReleasedLock&) = delete;
  ~ReleasedLock() {
    --threads_at_work;
    lock_or_sleep([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_;
};

/// A daemon thread's run would crash once the runtime's static objects are destroyed.
void stop_daemon_threads() {
  exiting->request_stop();
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (threads_at_work > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

[[maybe_unused]] void become_forked_child() {
  main_thread_id = PyThread_get_thread_ident();
  threads_at_work = 0;
  exiting = new std::stop_source;  // a thread of the parent may have locked the old one
  forget_ctrl_c_listener();
}

void work_until_either(const std::stop_token& first, const std::stop_token& second,
                       std::stop_token& stop, const std::function<void()>& work) {
  std::stop_source either;
  const auto request = [&] { either.request_stop(); };
  const std::stop_callback on_first(first, request);
  const std::stop_callback on_second(second, request);
  stop = either.get_token();
  work();
}

}  // namespace

void raise_in_python() {
  const auto raise = [](ErrorCode code, std::string_view message) {
    PyObject* errors = PyImport_ImportModule("mortar._errors");
    if (errors == nullptr) return;
    const std::string name(to_string(code));
    Py_XDECREF(PyObject_CallMethod(errors, "raise_error", "sy#", name.c_str(), message.data(),
                                   static_cast<Py_ssize_t>(message.size())));
    Py_DECREF(errors);
  };
  try {
    throw;
  } catch (const PendingException&) {
    return;
  } catch (const Error& error) {
    raise(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    raise(ErrorCode::internal, error.what());
  }
}

std::shared_ptr<const void> hold(PyObject* object) {
  const auto release = [](PyObject* held) {
    if (Py_IsInitialized() == 0) return;
    const PyGILState_STATE before = lock_or_sleep(PyGILState_Ensure);
    Py_DECREF(held);
    PyGILState_Release(before);
  };
  return {Py_NewRef(object), release};
}

void watch_interpreter(unsigned long main_thread) {
  if (exiting != nullptr) return;
  main_thread_id = main_thread;
  exiting = new std::stop_source;
  Py_AtExit(stop_daemon_threads);
#if !defined(_WIN32)
  pthread_atfork(nullptr, nullptr, become_forked_child);
#endif
}

unsigned fork_count() noexcept { return detail::process_generation(); }

void unlocked(std::stop_token& stop, const std::function<void()>& work, OnCtrlC on_ctrl_c) {
  const bool hears_ctrl_c =
      PyThread_get_thread_ident() == main_thread_id && on_ctrl_c != OnCtrlC::finish;
  const std::stop_token callers = std::move(stop);
  while (true) {
    try {
      std::stop_token ours = hears_ctrl_c ? ctrl_c_token() : exiting->get_token();
      const ReleasedLock released;
      if (callers.stop_possible()) return work_until_either(callers, ours, stop, work);
      stop = std::move(ours);
      return work();
    } catch (const Error& error) {
      const bool by_ctrl_c = error.code() == ErrorCode::cancelled && hears_ctrl_c &&
                             stop.stop_requested() && !callers.stop_requested();
      if (!by_ctrl_c) throw;
      if (PyErr_CheckSignals() != 0) throw PendingException();
      if (on_ctrl_c != OnCtrlC::restart) throw;
    }
  }
}

}  // namespace mortar::python
