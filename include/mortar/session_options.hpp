#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include <mortar/log.hpp>
#include <mortar/operator_fwd.hpp>
#include <mortar/runtime.hpp>
#include <mortar/verification.hpp>

struct OrtSessionOptions;

namespace mortar {

/// How much the graph is rewritten at load. `layout` needs ONNX Runtime 1.23; before that it is
/// `all`.
enum class Optimization { none, basic, extended, layout, all };

/// Sessions that are given copies of one of these pack their `shared_initializers` once.
class MORTAR_API SharedWeights {
 public:
  SharedWeights();
  SharedWeights(const SharedWeights&) = default;
  SharedWeights& operator=(const SharedWeights&) = default;

 private:
  friend struct detail::Access;
  struct State;
  std::shared_ptr<State> state_;
};

/// Seldom-needed switches of the runtime. One left unset keeps the runtime's default.
struct Tuning {
  std::optional<bool> prepack_weights{};
  std::optional<bool> fuse_qdq{};
  std::optional<bool> remove_double_qdq{};
  std::optional<bool> clean_up_qdq{};
  std::optional<bool> approximate_gelu{};
  std::optional<bool> eliminate_cast_chains{};
  std::optional<bool> inline_functions{};
  std::optional<bool> weights_outside_arena{};
  /// Avoids overflow in 8-bit products, at some cost in speed. Unset is on for x64 without VNNI.
  std::optional<bool> precise_quantized_matmul{};
  std::optional<int> dynamic_block_base{};
  std::vector<std::string> disabled_optimizers{};
};

struct MORTAR_API SessionOptions {
  /// Unset: `Runtime::load()`.
  std::optional<Runtime> runtime{};
  /// By priority. The CPU takes the nodes that they leave. Empty is the fastest CPU path.
  std::vector<Provider> providers{};
  /// A provider that fails is skipped and listed in the report, rather than being an error.
  bool fallback = false;
  /// Zero uses the runtime's shared pool. Otherwise the session has its own threads, counting the
  /// caller's.
  int threads = 0;
  /// Refuses to run any node on the CPU.
  bool strict = false;
  std::optional<Verification> verify{};
  /// Whether the runtime's default providers follow `providers`.
  bool use_default_providers = true;

  /// Custom operators, from `make_operator`.
  std::vector<Operator> operators{};
  /// Libraries that export RegisterCustomOps.
  std::vector<std::filesystem::path> operator_libraries{};
  /// Turns on onnxruntime-extensions in a runtime that was built with it.
  bool built_in_extensions = false;

  Optimization optimization = Optimization::all;
  /// Writes the optimised model here, as .onnx or .ort. It is tied to this kind of processor, and
  /// loads fastest with `Optimization::none`.
  std::filesystem::path save_optimized{};
  /// Fixes dynamic axes, by their name or by their denotation ("DATA_BATCH").
  std::map<std::string, std::int64_t> dimensions{};
  std::map<std::string, std::int64_t> denoted_dimensions{};

  /// Above 1, independent branches of the graph run at once on this many threads.
  int branch_threads = 0;
  /// Whether the session's own threads poll for work during a run. They sleep between runs.
  bool spin = true;
  /// Called first on each thread that the session starts. It gives the session its own threads.
  std::function<void()> on_thread_start{};
  /// Treats denormal floats as zero during runs. It gives the session its own threads.
  bool flush_denormals = false;
  bool deterministic = false;

  bool cpu_arena = true;
  /// Plans one allocation for each input shape seen.
  bool memory_pattern = true;
  /// Uses the arena of `Runtime::share_cpu_arena`.
  bool use_shared_allocators = false;

  /// Copies of the model's initializers, by name, that sessions use in place of one each. They must
  /// equal the model's, whose own values may be folded into the optimised graph.
  NamedValues shared_initializers{};
  /// Tensors that replace initializers that the model keeps in external files.
  NamedValues external_initializers{};
  std::optional<SharedWeights> shared_weights{};
  /// For a model given as bytes: the folder of its external data.
  std::filesystem::path external_data_folder{};
  /// The contents of external-data files by name, needed until the session is made.
  std::map<std::string, std::span<const std::byte>> external_files{};
  /// For an .ort model given as bytes: uses them in place, so they must outlive the session.
  bool borrow_model_bytes = false;

  /// Starts profiling into a file whose name begins with this. See `Session::end_profiling`.
  std::filesystem::path profile_prefix{};
  /// Names the session in logs and errors. The default is the model's file name.
  std::string name{};
  std::optional<LogLevel> log_level{};
  int log_verbosity = 0;
  /// Takes this session's messages in place of the process's handler.
  LogHandler log_handler{};

  /// Cancels the load. Before ONNX Runtime 1.22 that takes effect only once the load has ended.
  std::stop_token stop{};

  Tuning tuning{};
  /// Any session configuration entry. These override the typed options.
  KeyValues config{};
  /// Called last, for what only the C API can set.
  std::function<void(const OrtApi&, OrtSessionOptions*)> configure_native{};

  /// The same options without their accelerators, for a stage that is better on the CPU.
  SessionOptions on_cpu() const;
};

}  // namespace mortar
