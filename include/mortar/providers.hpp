#pragma once

// Typed options for each execution provider. A field left unset keeps the provider's own default,
// and `extra` passes any other key, overriding the typed ones.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include <mortar/provider.hpp>

namespace mortar {

/// ONNX Runtime's own CPU provider, without Mortar's. If it is listed, it comes last.
struct MORTAR_API Cpu {
  /// Overrides `SessionOptions::cpu_arena`.
  std::optional<bool> arena{};
  /// Session configuration entries, such as "mlas.disable_kleidiai".
  KeyValues extra{};
  operator Provider() const;
};

/// The arithmetic of a float32 model's products and convolutions. The last two are faster where
/// the processor has instructions for them, and change the results: `Verification` says how much.
enum class Precision { exact, bf16, int8 };

/// Mortar's CPU provider. It is the default; naming it makes its absence an error.
struct MORTAR_API FastCpu {
  /// An instruction set, such as "avx2". Empty picks the best that the processor has.
  std::string isa{};
  /// Unset: what MORTAR_FAST_CPU_PRECISION says, or else `exact`.
  std::optional<Precision> precision{};
  KeyValues extra{};
  operator Provider() const;
};

enum class ArenaGrowth { next_power_of_two, same_as_requested };

struct MORTAR_API Cuda {
  enum class ConvolutionSearch { exhaustive, heuristic, fixed };

  int device_id = 0;
  std::optional<ArenaGrowth> arena_growth{};
  std::optional<ConvolutionSearch> convolution_search{};
  std::optional<std::size_t> memory_limit{};  ///< Of the arena, in bytes.
  void* stream = nullptr;                     ///< A cudaStream_t that outlives the session.
  bool graphs = false;                        ///< Needs fixed shapes.
  std::optional<bool> tf32{};
  std::optional<bool> prefer_nhwc{};
  KeyValues extra{};
  operator Provider() const;
};

/// The shapes that an engine is built for, each as "input:1x3x224x224,other:1x8".
struct ShapeProfile {
  std::string min{};
  std::string optimal{};
  std::string max{};
};

struct MORTAR_API TensorRt {
  int device_id = 0;
  bool fp16 = false;
  bool int8 = false;
  std::optional<std::size_t> workspace_limit{};  ///< In bytes.
  std::filesystem::path cache{};                 ///< A folder for built engines and timings.
  ShapeProfile profile{};
  void* stream = nullptr;
  bool graphs = false;
  KeyValues extra{};
  operator Provider() const;
};

struct MORTAR_API TensorRtRtx {
  int device_id = 0;
  std::optional<std::size_t> workspace_limit{};
  std::filesystem::path cache{};
  ShapeProfile profile{};
  void* stream = nullptr;
  std::optional<bool> graphs{};
  KeyValues extra{};
  operator Provider() const;
};

/// The session is made sequential and without memory patterns, as DirectML requires.
struct MORTAR_API DirectMl {
  enum class Preference { high_performance, minimum_power };
  enum class Filter { gpu, npu, any };

  std::optional<int> device_id{};  ///< Chooses the adapter, in place of the next two.
  std::optional<Preference> preference{};
  std::optional<Filter> filter{};
  /// Turns off DirectML's graph fusion and all but basic optimisation. Some versions give
  /// near-zero outputs for models with fixed shapes without it.
  bool static_shape_workaround = false;
  KeyValues extra{};
  operator Provider() const;
};

struct MORTAR_API CoreMl {
  enum class ComputeUnits { all, cpu_and_neural_engine, cpu_and_gpu, cpu_only };
  enum class Format { ml_program, neural_network };

  std::optional<ComputeUnits> compute_units{};
  std::optional<Format> format{};
  bool subgraphs = false;  ///< Also take the bodies of If, Loop and Scan.
  bool static_shapes_only = false;
  std::filesystem::path cache{};
  KeyValues extra{};
  operator Provider() const;
};

struct MORTAR_API OpenVino {
  /// "CPU", "GPU" or "NPU". Built in, also "AUTO:GPU,CPU" and the like.
  std::string device_type{};
  std::string precision{};  ///< "FP32", "FP16" or "ACCURACY".
  std::optional<int> threads{};
  std::optional<int> streams{};
  std::filesystem::path cache{};
  std::filesystem::path library{};  ///< Intel's plug-in, for a runtime without OpenVINO built in.
  KeyValues extra{};
  operator Provider() const;
};

struct MORTAR_API WebGpu {
  enum class Layout { nchw, nhwc };

  std::optional<Layout> layout{};
  bool graphs = false;  ///< Needs fixed shapes.
  KeyValues extra{};
  operator Provider() const;
};

/// XNNPACK has threads of its own, so the session gets one unless `threads` says otherwise.
struct MORTAR_API Xnnpack {
  std::optional<int> threads{};  ///< Unset: as many as the process may use.
  KeyValues extra{};
  operator Provider() const;
};

struct MORTAR_API Qnn {
  std::filesystem::path backend{};  ///< Such as "libQnnHtp.so".
  std::string performance_mode{};   ///< "burst", "balanced", "power_saver" and others.
  std::optional<bool> fp16{};
  std::optional<int> device_id{};
  KeyValues extra{};
  operator Provider() const;
};

struct MORTAR_API Nnapi {
  bool fp16 = false;
  bool nchw = false;
  bool cpu_disabled = false;  ///< Keeps NNAPI off its slow reference implementation.
  bool cpu_only = false;
  KeyValues extra{};  ///< Session configuration entries.
  operator Provider() const;
};

struct MORTAR_API OneDnn {
  std::optional<bool> arena{};
  KeyValues extra{};
  operator Provider() const;
};

struct MORTAR_API Rocm {
  int device_id = 0;
  std::optional<ArenaGrowth> arena_growth{};
  std::optional<bool> exhaustive_search{};
  std::optional<std::size_t> memory_limit{};
  void* stream = nullptr;
  bool graphs = false;
  KeyValues extra{};
  operator Provider() const;
};

/// Needs ONNX Runtime 1.23; before that its options are a struct whose layout changes.
struct MORTAR_API MiGraphX {
  int device_id = 0;
  bool fp16 = false;
  bool int8 = false;
  bool exhaustive_tuning = false;
  std::filesystem::path cache{};
  KeyValues extra{};
  operator Provider() const;
};

struct MORTAR_API Cann {
  int device_id = 0;
  std::optional<ArenaGrowth> arena_growth{};
  std::optional<std::size_t> memory_limit{};
  std::optional<bool> graphs{};
  std::string precision_mode{};  ///< "force_fp16", "force_fp32" and others.
  KeyValues extra{};
  operator Provider() const;
};

/// Lets the runtime (1.22 or later) choose among `Runtime::devices()`. It must be the only
/// provider named. As text: "auto:policy=prefer_gpu".
struct MORTAR_API AutoDevice {
  enum class Policy {
    prefer_cpu,
    prefer_npu,
    prefer_gpu,
    max_performance,
    max_efficiency,
    min_power,
  };

  Policy policy = Policy::max_performance;
  operator Provider() const;
};

}  // namespace mortar
