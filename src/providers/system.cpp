// The providers that are part of one operating system.

#include <algorithm>

#include "providers/kind.hpp"
#include "providers/option_list.hpp"

namespace mortar {
using namespace detail;
namespace {

void adjust_for_directml(SessionOptions& session, KeyValues& options) {
  session.branch_threads = 0;
  session.memory_pattern = false;
  if (take_flag(options, "static_shape_workaround").value_or(false)) {
    session.config.emplace("ep.dml.disable_graph_fusion", "1");
    session.optimization = std::min(session.optimization, Optimization::basic);
  }
}

void append_nnapi(Environment& env, OrtSessionOptions* session, const KeyValues& given) {
  KeyValues options = given;
  std::uint32_t flags = 0;
  std::uint32_t bit = 1;
  for (const char* key : {"fp16", "nchw", "cpu_disabled", "cpu_only"}) {
    if (take_flag(options, key).value_or(false)) flags |= bit;
    bit *= 2;
  }
  for (const auto& [key, value] : options) {
    env.check(env.api.AddSessionConfigEntry(session, key.c_str(), value.c_str()));
  }
  // It is exported beside the table, not in it.
  const auto append = SharedLibrary(env.identity.path)
                          .find<OrtStatus*(OrtSessionOptions*, std::uint32_t)>(
                              "OrtSessionOptionsAppendExecutionProvider_Nnapi");
  if (append == nullptr)
    fail(ErrorCode::unsupported, "the runtime does not export its NNAPI entry");
  env.check(append(session, flags));
}

}  // namespace

DirectMl::operator Provider() const {
  return OptionList("directml", extra)
      .set("device_id", device_id)
      .choice("performance_preference", preference, {"high_performance", "minimum_power"})
      .choice("device_filter", filter, {"gpu", "npu", "any"})
      .choice("filter", filter, {"gpu", "npu", "any"})  // its name in older runtimes
      .flag("static_shape_workaround", static_shape_workaround);
}

ProviderKind detail::directml_kind() {
  return {.name = "directml",
          .runtime_name = "DmlExecutionProvider",
          .short_name = "DML",
          .only_on = on_windows ? "" : "Windows",
          .how_to_get = "load the runtime of the onnxruntime-directml package",
          .needs = "DirectML.dll beside the runtime, and a DirectX 12 device",
          .adjust = adjust_for_directml,
          .devices = [](int id) { return std::vector{Device::directml(id)}; }};
}

CoreMl::operator Provider() const {
  return OptionList("coreml", extra)
      .choice("MLComputeUnits", compute_units,
              {"ALL", "CPUAndNeuralEngine", "CPUAndGPU", "CPUOnly"})
      .choice("ModelFormat", format, {"MLProgram", "NeuralNetwork"})
      .flag("EnableOnSubgraphs", subgraphs)
      .flag("RequireStaticInputShapes", static_shapes_only)
      .set("ModelCacheDirectory", cache);
}

ProviderKind detail::coreml_kind() {
  return {.name = "coreml",
          .runtime_name = "CoreMLExecutionProvider",
          .short_name = "CoreML",
          .only_on = on_apple ? "" : "macOS and iOS",
          .how_to_get = "load Microsoft's macOS or iOS build of ONNX Runtime",
          .needs = "ONNX Runtime 1.21 or later"};
}

Nnapi::operator Provider() const {
  return OptionList("nnapi", extra)
      .flag("fp16", fp16)
      .flag("nchw", nchw)
      .flag("cpu_disabled", cpu_disabled)
      .flag("cpu_only", cpu_only);
}

ProviderKind detail::nnapi_kind() {
  return {.name = "nnapi",
          .runtime_name = "NnapiExecutionProvider",
          .only_on = on_android ? "" : "Android",
          .how_to_get = "load Microsoft's Android build of ONNX Runtime",
          .needs = "Android 8.1 or later",
          .append = append_nnapi};
}

}  // namespace mortar
