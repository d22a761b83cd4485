// The providers that run on any vendor's hardware.

#include "providers/kind.hpp"
#include "providers/option_list.hpp"

namespace mortar {
using namespace detail;
namespace {

void adjust_for_xnnpack(SessionOptions& session, KeyValues& options) {
  options.emplace("intra_op_num_threads", concat(available_cores()));
  if (session.threads == 0) session.threads = 1;
  session.spin = false;
}

}  // namespace

// The runtime adds the prefix "ep.webgpuexecutionprovider." itself.
WebGpu::operator Provider() const {
  return OptionList("webgpu", extra)
      .choice("preferredLayout", layout, {"NCHW", "NHWC"})
      .flag("enableGraphCapture", graphs);
}

ProviderKind detail::webgpu_kind() {
  return {.name = "webgpu",
          .runtime_name = "WebGpuExecutionProvider",
          .short_name = "WebGPU",
          .how_to_get = "load a build with WebGPU, such as the one in the onnxruntime-node package",
#if !defined(__EMSCRIPTEN__)  // a browser gives its own reason
          .needs = "a Vulkan, Direct3D 12 or Metal driver",
#endif
          .devices = [](int) { return std::vector{Device::webgpu()}; }};
}

Xnnpack::operator Provider() const {
  return OptionList("xnnpack", extra).set("intra_op_num_threads", threads);
}

ProviderKind detail::xnnpack_kind() {
  return {.name = "xnnpack",
          .runtime_name = "XnnpackExecutionProvider",
          .short_name = "XNNPACK",
          .how_to_get = "load Microsoft's Android or iOS build, or build with --use_xnnpack",
          .adjust = adjust_for_xnnpack};
}

}  // namespace mortar
