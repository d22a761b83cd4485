// Qualcomm's and Huawei's neural processors.

#include "providers/kind.hpp"
#include "providers/option_list.hpp"

namespace mortar {
using namespace detail;
namespace {

void append_cann(Environment& env, OrtSessionOptions* session, const KeyValues& options) {
  const OrtApi& api = env.api;
  const auto native =
      make_options(env, api.ReleaseCANNProviderOptions, api.CreateCANNProviderOptions,
                   api.UpdateCANNProviderOptions, options);
  env.check(api.SessionOptionsAppendExecutionProvider_CANN(session, native.get()));
}

std::vector<Device> cann_devices(int id) {
  constexpr std::uint32_t huawei = 0x19E5;
  return {{"Cann", id, Hardware::npu, false, huawei},
          {"CannPinned", id, Hardware::npu, true, huawei}};
}

}  // namespace

Qnn::operator Provider() const {
  return OptionList("qnn", extra)
      .set("backend_path", backend)
      .set("htp_performance_mode", performance_mode)
      .set("enable_htp_fp16_precision", fp16)
      .set("device_id", device_id);
}

ProviderKind detail::qnn_kind() {
  return {.name = "qnn",
          .runtime_name = "QNNExecutionProvider",
          .short_name = "QNN",
          .only_on = on_apple ? "Windows, Linux and Android" : "",
          .how_to_get = "use the runtime or plug-in of the onnxruntime-qnn package",
          .needs = "Qualcomm's QNN libraries and a Snapdragon device"};
}

Cann::operator Provider() const {
  return OptionList("cann", extra)
      .set("device_id", device_id)
      .set("arena_extend_strategy", arena_growth)
      .set("npu_mem_limit", memory_limit)
      .set("enable_cann_graph", graphs)
      .set("precision_mode", precision_mode);
}

ProviderKind detail::cann_kind() {
  return {.name = "cann",
          .runtime_name = "CANNExecutionProvider",
          .only_on = on_apple || on_android || on_windows ? "Linux" : "",
          .how_to_get = "build the runtime with --use_cann",
          .needs = "an Ascend device and the CANN toolkit",
          .append = append_cann,
          .devices = cann_devices};
}

}  // namespace mortar
