#pragma once

// The core's slow calls with the interpreter's lock released, and what Cython cannot spell.

#include "feed.hpp"
#include "interpreter.hpp"

#include <algorithm>
#include <string>

#include <mortar/binding.hpp>
#include <mortar/error.hpp>
#include <mortar/session.hpp>

namespace mortar::python {

inline const NamedValue& entry(const NamedValues& values, std::size_t position) {
  return values.begin()[static_cast<std::ptrdiff_t>(position)];
}

inline Shape make_shape(const std::int64_t* sizes, std::size_t rank) {
  return std::span(sizes, rank);
}

inline std::span<const std::byte> span_of(PyObject* bytes) {
  return std::as_bytes(std::span(PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)));
}

inline void set_timeout(RunOptions& options, double seconds) {
  constexpr double century = 3.2e9;
  options.timeout = std::chrono::duration_cast<std::chrono::nanoseconds>(
      std::chrono::duration<double>(std::min(seconds, century)));
}

/// The shared pool polls between runs, as the official package's threads do. Waking a sleeping
/// thread would cost a small run more than it gains.
inline void set_runtime(SessionOptions& options, const std::string& path) {
  options.runtime = unlocked_result([&]() -> std::optional<Runtime> {
    try {
      return Runtime::load(path, {.thread_pool = ThreadPoolOptions{.spin = true}});
    } catch (const Error& error) {
      // Its pool was made when the process had other cores, or it is a backend with no pool.
      const ErrorCode code = error.code();
      if (code != ErrorCode::invalid_argument && code != ErrorCode::unsupported) throw;
      return Runtime::load(path);
    }
  });
}

inline std::unique_ptr<Session> open_file(const std::string& path, SessionOptions& options) {
  return unlocked_result(options.stop, [&] { return std::make_unique<Session>(path, options); });
}

inline std::unique_ptr<Session> open_bytes(PyObject* bytes, SessionOptions& options) {
  return unlocked_result(options.stop, [&, model = span_of(bytes)] {
    return std::make_unique<Session>(Session::from_bytes(model, options));
  });
}

inline void run(const Session& session, const Feed& feed, RunOptions& options, Outputs& outputs) {
  outputs = unlocked_result(options.stop, [&] { return session.run(feed.inputs(), options); });
}

/// A run that writes into the caller's tensors may be updating its own input, so it can neither be
/// repeated nor be left half done for a handler of Ctrl-C that may raise nothing.
inline Outputs run_bound(Binding& binding, RunOptions& options, bool writes_in_place,
                         bool ctrl_c_raises) {
  const OnCtrlC in_place = ctrl_c_raises ? OnCtrlC::stop : OnCtrlC::finish;
  Outputs outputs;
  unlocked(
      options.stop, [&] { outputs = binding.run(options); },
      writes_in_place ? in_place : OnCtrlC::restart);
  return outputs;
}

inline AnyTensor upload(const Session& session, const AnyTensor& tensor, Device device) {
  return unlocked_result([&] { return session.allocator(device).upload(tensor); });
}

inline AnyTensor download(const Session& session, const AnyTensor& tensor) {
  return unlocked_result([&] { return session.allocator(tensor.device()).download(tensor); });
}

}  // namespace mortar::python
