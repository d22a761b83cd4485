#include <charconv>

#include "providers/kind.hpp"
#include "providers/option_list.hpp"

namespace mortar {
using namespace detail;
namespace {

constexpr std::string_view nvidia_systems = on_apple || on_android ? "Linux and Windows" : "";
constexpr std::string_view gpu_build =
    "load a GPU build of ONNX Runtime: the onnxruntime-gpu package or a -gpu release archive";

std::vector<Device> cuda_devices(int id) { return {Device::cuda(id), Device::cuda_pinned(id)}; }

/// Older runtimes take the stream only as a pointer, not among the keys.
void* take_stream(KeyValues& options) {
  const std::string text = take(options, "user_compute_stream").value_or("0");
  take(options, "has_user_compute_stream");
  std::uintptr_t address = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), address).ec != std::errc()) {
    fail(ErrorCode::invalid_argument, "user_compute_stream is \"", text, "\"; expected an address");
  }
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void append_cuda(Environment& env, OrtSessionOptions* session, const KeyValues& given) {
  const OrtApi& api = env.api;
  KeyValues options = given;
  void* stream = take_stream(options);
  const auto native =
      make_options(env, api.ReleaseCUDAProviderOptions, api.CreateCUDAProviderOptions,
                   api.UpdateCUDAProviderOptions, options);
  if (stream != nullptr) {
    env.check(api.UpdateCUDAProviderOptionsWithValue(native.get(), "user_compute_stream", stream));
  }
  env.check(api.SessionOptionsAppendExecutionProvider_CUDA_V2(session, native.get()));
}

void append_tensorrt(Environment& env, OrtSessionOptions* session, const KeyValues& given) {
  const OrtApi& api = env.api;
  KeyValues options = given;
  void* stream = take_stream(options);
  const auto native =
      make_options(env, api.ReleaseTensorRTProviderOptions, api.CreateTensorRTProviderOptions,
                   api.UpdateTensorRTProviderOptions, options);
  if (stream != nullptr) {
    env.check(
        api.UpdateTensorRTProviderOptionsWithValue(native.get(), "user_compute_stream", stream));
  }
  env.check(api.SessionOptionsAppendExecutionProvider_TensorRT_V2(session, native.get()));
}

}  // namespace

Cuda::operator Provider() const {
  return OptionList("cuda", extra)
      .set("device_id", device_id)
      .set("arena_extend_strategy", arena_growth)
      .choice("cudnn_conv_algo_search", convolution_search, {"EXHAUSTIVE", "HEURISTIC", "DEFAULT"})
      .set("gpu_mem_limit", memory_limit)
      .stream(stream)
      .flag("enable_cuda_graph", graphs)
      .set("use_tf32", tf32)
      .set("prefer_nhwc", prefer_nhwc);
}

ProviderKind detail::cuda_kind() {
  return {.name = "cuda",
          .runtime_name = "CUDAExecutionProvider",
          .only_on = nvidia_systems,
          .how_to_get = gpu_build,
          .needs =
              "the runtime's own CUDA provider library beside it (from the onnxruntime-gpu "
              "package or a -gpu release archive), an NVIDIA driver, and the CUDA and cuDNN "
              "that it was built for, on the library path or preloaded",
          .preload = preload_nvidia_wheels,
          .append = append_cuda,
          .devices = cuda_devices};
}

TensorRt::operator Provider() const {
  return OptionList("tensorrt", extra)
      .set("device_id", device_id)
      .flag("trt_fp16_enable", fp16)
      .flag("trt_int8_enable", int8)
      .set("trt_max_workspace_size", workspace_limit)
      .flag("trt_engine_cache_enable", !cache.empty())
      .set("trt_engine_cache_path", cache)
      .flag("trt_timing_cache_enable", !cache.empty())
      .set("trt_timing_cache_path", cache)
      .set("trt_profile_min_shapes", profile.min)
      .set("trt_profile_opt_shapes", profile.optimal)
      .set("trt_profile_max_shapes", profile.max)
      .stream(stream)
      .flag("trt_cuda_graph_enable", graphs);
}

ProviderKind detail::tensorrt_kind() {
  return {.name = "tensorrt",
          .runtime_name = "TensorrtExecutionProvider",
          .only_on = nvidia_systems,
          .how_to_get = gpu_build,
          .needs =
              "the runtime's own TensorRT and CUDA provider libraries beside it, an NVIDIA "
              "driver, and the TensorRT, CUDA and cuDNN that it was built for, on the library "
              "path or preloaded",
          .preload = preload_nvidia_wheels,
          .append = append_tensorrt,
          .devices = cuda_devices};
}

TensorRtRtx::operator Provider() const {
  return OptionList("tensorrt-rtx", extra)
      .set("device_id", device_id)
      .set("nv_max_workspace_size", workspace_limit)
      .set("nv_runtime_cache_path", cache)
      .set("nv_profile_min_shapes", profile.min)
      .set("nv_profile_opt_shapes", profile.optimal)
      .set("nv_profile_max_shapes", profile.max)
      .stream(stream)
      .set("enable_cuda_graph", graphs);
}

ProviderKind detail::tensorrt_rtx_kind() {
  return {
      .name = "tensorrt-rtx",
      .runtime_name = "NvTensorRTRTXExecutionProvider",
      .short_name = "NvTensorRtRtx",
      .only_on = nvidia_systems,
      .how_to_get = "register NVIDIA's plug-in, or build the runtime with --use_nv_tensorrt_rtx",
      .needs = "an RTX GPU, its driver and the TensorRT for RTX libraries",
      .preload = preload_nvidia_wheels,
      .devices = cuda_devices};
}

}  // namespace mortar
