#include "providers/kind.hpp"
#include "providers/option_list.hpp"
#include "value/hip_device.hpp"

namespace mortar {
using namespace detail;
namespace {

std::vector<Device> hip_devices(int id) { return {hip_device(id), hip_device(id, true)}; }

void append_rocm(Environment& env, OrtSessionOptions* session, const KeyValues& options) {
  const OrtApi& api = env.api;
  const auto native =
      make_options(env, api.ReleaseROCMProviderOptions, api.CreateROCMProviderOptions,
                   api.UpdateROCMProviderOptions, options);
  env.check(api.SessionOptionsAppendExecutionProvider_ROCM(session, native.get()));
}

}  // namespace

Rocm::operator Provider() const {
  return OptionList("rocm", extra)
      .set("device_id", device_id)
      .set("arena_extend_strategy", arena_growth)
      .set("miopen_conv_exhaustive_search", exhaustive_search)
      .set("gpu_mem_limit", memory_limit)
      .stream(stream)
      .flag("enable_hip_graph", graphs);
}

ProviderKind detail::rocm_kind() {
  return {.name = "rocm",
          .runtime_name = "ROCMExecutionProvider",
          .only_on = on_apple || on_android || on_windows ? "Linux" : "",
          .how_to_get = "load AMD's ROCm build of ONNX Runtime 1.22 or earlier, or use migraphx",
          .needs = "an AMD GPU and the ROCm version that the runtime was built for",
          .append = append_rocm,
          .devices = hip_devices};
}

MiGraphX::operator Provider() const {
  return OptionList("migraphx", extra)
      .set("device_id", device_id)
      .flag("migraphx_fp16_enable", fp16)
      .flag("migraphx_int8_enable", int8)
      .flag("migraphx_exhaustive_tune", exhaustive_tuning)
      .set("migraphx_model_cache_dir", cache);
}

ProviderKind detail::migraphx_kind() {
  return {.name = "migraphx",
          .runtime_name = "MIGraphXExecutionProvider",
          .short_name = "MIGraphX",
          .only_on = on_apple || on_android ? "Linux and Windows" : "",
          .how_to_get = "load AMD's MIGraphX build of ONNX Runtime 1.23 or later",
          .needs = "ONNX Runtime 1.23 or later, an AMD GPU, ROCm and MIGraphX",
          .devices = hip_devices};
}

}  // namespace mortar
