#pragma once

// What C++ code needs of the interpreter: its lock, its signals, its objects and its exceptions.
// Every function here is called with the lock held.

#include <Python.h>

#include <functional>
#include <memory>
#include <stop_token>

#include <mortar/export.hpp>

namespace mortar::python {

/// Thrown when a Python exception has been set already.
struct MORTAR_API PendingException {};

/// Sets the Python exception that matches the C++ one being handled.
MORTAR_API void raise_in_python();

/// Keeps `object` alive. Any thread may drop the result.
MORTAR_API std::shared_ptr<const void> hold(PyObject* object);

/// Call once, with the identity of the thread that handles signals.
MORTAR_API void watch_interpreter(unsigned long main_thread);

/// Differs between a process and its forked child.
MORTAR_API unsigned fork_count() noexcept;

enum class OnCtrlC {
  restart,  ///< The work stops. If the signal's handler raises nothing, it starts again.
  stop,     ///< The work stops, and is never repeated.
  finish,   ///< The handler runs once the work is done.
};

/// Does `work` with the lock released. `stop` is replaced by a token that also answers Ctrl-C and
/// the interpreter's exit.
MORTAR_API void unlocked(std::stop_token& stop, const std::function<void()>& work,
                         OnCtrlC on_ctrl_c = OnCtrlC::restart);

template <class Work>
auto unlocked_result(std::stop_token& stop, Work work) {
  decltype(work()) result;
  unlocked(stop, [&] { result = work(); });
  return result;
}

/// For work that cannot be stopped.
template <class Work>
auto unlocked_result(Work work) {
  std::stop_token unused;
  return unlocked_result(unused, work);
}

}  // namespace mortar::python
