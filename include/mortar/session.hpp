#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <mortar/allocator.hpp>
#include <mortar/arguments.hpp>
#include <mortar/report.hpp>
#include <mortar/run_options.hpp>
#include <mortar/session_options.hpp>

namespace mortar {
namespace detail {
struct SessionState;
}  // namespace detail

/// A run with its names resolved once. Repeating it on the same buffers allocates nothing. It is
/// for one thread at a time; give each thread a copy.
class MORTAR_API PreparedCall {
 public:
  PreparedCall(const PreparedCall& other);
  PreparedCall(PreparedCall&& other) noexcept;
  PreparedCall& operator=(PreparedCall other) noexcept;
  ~PreparedCall();

  /// Arguments go by position, in the order given to `Session::prepare`.
  Outputs run(ArgumentList<Input> inputs);
  Outputs run(ArgumentList<Input> inputs, const RunOptions& options);
  void run(ArgumentList<Input> inputs, OutputBuffers outputs);
  void run(ArgumentList<Input> inputs, OutputBuffers outputs, const RunOptions& options);

 private:
  friend class Session;
  struct State;
  explicit PreparedCall(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// A loaded model. Copies share it, and any number of threads may run it at once.
class MORTAR_API Session {
 public:
  /// An .onnx or .ort file. For a URL or the hub, pass `hub::fetch(source)`.
  explicit Session(const std::filesystem::path& model, const SessionOptions& options = {});
  static Session from_bytes(std::span<const std::byte> model, const SessionOptions& options = {});
  Session(const Session&) = default;
  Session& operator=(const Session&) = default;

  const std::vector<ValueInfo>& inputs() const noexcept;
  const std::vector<ValueInfo>& outputs() const noexcept;
  /// Inputs that have a default in the model. They are given by name.
  const std::vector<ValueInfo>& overridable_initializers() const noexcept;
  ModelMetadata metadata() const;
  const Report& report() const noexcept;
  const Runtime& runtime() const noexcept;

  /// Inputs are checked against the model first, and are not copied.
  Outputs run(Inputs inputs) const;
  Outputs run(Inputs inputs, const RunOptions& options) const;
  /// Computes the outputs that have a buffer, into those buffers.
  void run_into(Inputs inputs, OutputBuffers outputs, const RunOptions& options = {}) const;

  /// Empty lists mean all inputs, or all outputs, in the model's order.
  PreparedCall prepare(const std::vector<std::string>& inputs = {},
                       const std::vector<std::string>& outputs = {}) const;

  /// Runs on a background thread, which keeps the session and the inputs alive. Do not write to
  /// the inputs until it is done. A timeout counts from this call.
  std::future<Outputs> run_async(NamedValues inputs, RunOptions options = {}) const;
  /// Calls `done` on that thread with a future that is ready. An exception from `done` is logged.
  void run_async(NamedValues inputs, RunOptions options,
                 std::function<void(std::future<Outputs>)> done) const;

  /// The memory that the providers in effect can use, the first provider's first. The CPU's is
  /// last.
  std::vector<Device> devices() const;
  /// Throws unless `device` is one of `devices()`.
  Allocator allocator(Device device) const;

  /// Stops profiling and returns the file written, in Chrome's trace format.
  std::filesystem::path end_profiling() const;
  /// Changes providers' options while they are in use, such as "ep.dynamic.workload_type".
  void set_dynamic_options(const KeyValues& options) const;

 private:
  friend struct detail::Access;
  explicit Session(std::shared_ptr<detail::SessionState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::SessionState> state_;
};

}  // namespace mortar
