#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <mortar/session.hpp>

#include "providers/registration.hpp"
#include "runtime/access.hpp"
#include "runtime/environment.hpp"

namespace mortar::detail {

class Call;
class CapturedGraphs;

/// What the copies of a Session share.
struct SessionState : std::enable_shared_from_this<SessionState> {
  explicit SessionState(const Runtime& loaded);
  SessionState(const SessionState&) = delete;
  SessionState& operator=(const SessionState&) = delete;
  ~SessionState();

  /// Throws in a forked child, unless the session never had threads or devices to lose.
  void require_same_process() const {
    if (generation != process_generation()) [[unlikely]] {
      fail_if_threads_were_lost();
    }
  }

  /// Held during a run, and locked only if a provider cannot run concurrently.
  std::unique_lock<std::mutex> take_turn() {
    return concurrent ? std::unique_lock<std::mutex>() : std::unique_lock(turn);
  }

  /// What an output must keep alive. The CPU's allocator lives on by itself; others may not.
  std::shared_ptr<const void> output_owner() const {
    return accelerated ? shared_from_this() : nullptr;
  }

  const Runtime runtime;
  Environment& env;
  /// Names the model in messages.
  std::string name;
  /// As adjusted for the providers in effect. It owns the initializers, the log handler and all
  /// else that the runtime only borrows.
  SessionOptions options;
  std::vector<Owned<OrtValue>> initializer_values;
  /// The runtime's form of `options.operators`.
  std::shared_ptr<const void> operators;
  std::vector<ActiveProvider> providers;
  /// Those of the providers' that the session really has, and then the CPU.
  std::vector<Device> devices;
  Owned<OrtSession> handle;
  /// Spares the runtime making its own for each run. Null if it has none.
  Owned<OrtRunOptions> default_run_options;
  /// Null unless a provider captures graphs.
  std::shared_ptr<CapturedGraphs> captured;
  /// The sessions that move its tensors, guarded by `turn`.
  std::map<ElementType, std::shared_ptr<SessionState>> copiers;

  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> overridable;
  /// Read from the file, for another backend. ONNX Runtime is asked when it is wanted.
  std::optional<ModelMetadata> metadata;
  Report report;
  /// Null unless fast-cpu is among the providers and has given one.
  std::shared_ptr<const struct FastCpuAccount> fast_cpu_account;

  bool accelerated = false;
  bool concurrent = true;
  bool has_threads = false;
  bool flushes_denormals = false;
  unsigned generation = process_generation();
  std::mutex turn;
  /// Kept between runs, so that a run need not allocate its argument arrays.
  std::atomic<Call*> spare_call = nullptr;

 private:
  void fail_if_threads_were_lost() const;
};

/// Throws unless the session's providers can use that memory.
void require_device(const SessionState& session, Device device);

}  // namespace mortar::detail
