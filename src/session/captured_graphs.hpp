#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "session/state.hpp"

namespace mortar::detail {

/// Whether this option of a provider, or configuration entry, turns on the capture of graphs.
bool is_capture_key(std::string_view key);

/// The runs of a session whose provider captures its first run as a graph. After that the runtime
/// replays the graph on the first run's memory, whatever arguments it is given.
///
/// If the first run has every input and output in the caller's device tensors, the graph uses
/// those, and other tensors are refused. Otherwise it has buffers of its own, and each run copies.
class CapturedGraphs {
 public:
  struct Input {
    const ValueInfo* declared;
    AnyView tensor;
  };
  struct Output {
    const ValueInfo* declared;
    /// With none, the run makes a new tensor on `device`.
    std::optional<AnyView> buffer;
    Device device;
  };

  /// Null unless the session captures graphs.
  static std::shared_ptr<CapturedGraphs> of(SessionState& session);
  explicit CapturedGraphs(SessionState& session) : session_(session) {}

  /// False for a run that asks to go without a graph. `options` may be null.
  static bool applies_to(const RunOptions* options);
  /// Throws for an argument that is not a tensor of numbers.
  [[noreturn]] void refuse_kind(const ValueInfo& declared) const;

  /// Returns the outputs in their order, with no value for one that went into a buffer.
  Outputs run(std::span<const Input> inputs, std::span<const Output> outputs,
              const RunOptions* options);

 private:
  struct Buffer {
    /// It does not keep the session, which owns it, and keeps no memory of the caller's.
    AnyTensor tensor;
    /// For an input that the provider reads on the host, and so only while it captures.
    std::optional<AnyTensor> fixed_value;
  };
  using Buffers = std::map<const ValueInfo*, Buffer>;
  struct Capture {
    Owned<OrtAllocator> allocator;
    bool in_place = false;
    Buffers inputs;
    Buffers outputs;
    Owned<OrtIoBinding> binding;
  };

  Capture prepare(std::span<const Input> inputs, std::span<const Output> outputs) const;
  bool is_read_on_host(const ValueInfo& input) const;
  const Buffer& matching(const Capture& graph, const Buffers& buffers, const ValueInfo& declared,
                         const TensorBase* given) const;
  void feed(const Capture& graph, std::span<const Input> inputs) const;
  void keep_outputs(Capture& graph) const;
  Value deliver(const Capture& graph, const Output& output) const;
  Allocator memory(Device device) const;

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... why) const;

  SessionState& session_;
  std::mutex mutex_;
  /// By the run configuration's "gpu_graph_id".
  std::map<long long, Capture> graphs_;
};

}  // namespace mortar::detail
