#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include <mortar/log.hpp>
#include <mortar/runtime.hpp>

#if defined(_LIBCPP_VERSION) && !defined(__cpp_lib_jthread)
#error "Mortar needs std::stop_token: with Xcode 16 or libc++ 19, add -D_LIBCPP_ENABLE_EXPERIMENTAL"
#endif

namespace mortar {

/// LoRA weights in ONNX Runtime's .onnx_adapter format, for the sessions of one runtime.
class MORTAR_API LoraAdapter {
 public:
  explicit LoraAdapter(const std::filesystem::path& path, const Runtime& runtime = Runtime::load());
  static LoraAdapter from_bytes(std::span<const std::byte> bytes,
                                const Runtime& runtime = Runtime::load());
  LoraAdapter(const LoraAdapter&) = default;
  LoraAdapter& operator=(const LoraAdapter&) = default;

 private:
  friend struct detail::Access;
  struct State;
  explicit LoraAdapter(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

struct RunOptions {
  /// The outputs to compute, in this order. Empty is all of them.
  std::vector<std::string> outputs{};
  /// A stop or a timeout takes effect between two nodes, and throws `cancelled` or `timed_out`.
  std::stop_token stop{};
  std::optional<std::chrono::nanoseconds> timeout{};
  std::vector<LoraAdapter> adapters{};
  /// When the run ends, gives the session's unused arena memory back to the system.
  bool release_memory = false;
  /// False returns without waiting for the device. Its outputs are then not ready.
  bool synchronize = true;
  /// Names the run in logs.
  std::string tag{};
  std::optional<LogLevel> log_level{};
  /// Any run configuration entry, such as "gpu_graph_id".
  KeyValues config{};
};

}  // namespace mortar
