#include "providers/kind.hpp"
#include "providers/option_list.hpp"

namespace mortar {
using namespace detail;
namespace {

void append_openvino(Environment& env, OrtSessionOptions* session, const KeyValues& options) {
  const KeyValueArrays arrays(options);
  env.check(env.api.SessionOptionsAppendExecutionProvider_OpenVINO_V2(
      session, arrays.keys.data(), arrays.values.data(), arrays.size()));
}

void append_onednn(Environment& env, OrtSessionOptions* session, const KeyValues& options) {
  const OrtApi& api = env.api;
  const auto native =
      make_options(env, api.ReleaseDnnlProviderOptions, api.CreateDnnlProviderOptions,
                   api.UpdateDnnlProviderOptions, options);
  env.check(api.SessionOptionsAppendExecutionProvider_Dnnl(session, native.get()));
}

}  // namespace

OpenVino::operator Provider() const {
  Provider provider = OptionList("openvino", extra)
                          .set("device_type", device_type)
                          .set("precision", precision)
                          .set("num_of_threads", threads)
                          .set("num_streams", streams)
                          .set("cache_dir", cache);
  provider.library = library;
  return provider;
}

ProviderKind detail::openvino_kind() {
  return {.name = "openvino",
          .runtime_name = "OpenVINOExecutionProvider",
          .only_on = on_apple || on_android ? "Linux and Windows" : "",
          .how_to_get =
              "give the path of Intel's plug-in (in the onnxruntime-ep-openvino package) "
              "as its library, or load the runtime of onnxruntime-openvino",
          .needs = "OpenVINO's libraries and a device that they support",
          .append = append_openvino};
}

OneDnn::operator Provider() const { return OptionList("onednn", extra).set("use_arena", arena); }

ProviderKind detail::onednn_kind() {
  return {.name = "onednn",
          .runtime_name = "DnnlExecutionProvider",
          .how_to_get = "build the runtime with --use_dnnl",
          .needs = "the runtime's own oneDNN provider library beside it, and oneDNN",
          .append = append_onednn};
}

}  // namespace mortar
