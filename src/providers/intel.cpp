#include "providers/kind.hpp"
#include "providers/option_list.hpp"
#include "support/names.hpp"

namespace mortar {
using namespace detail;
namespace {

void append_openvino(Environment& env, OrtSessionOptions* session, const KeyValues& options) {
  const KeyValueArrays arrays(options);
  env.check(env.api.SessionOptionsAppendExecutionProvider_OpenVINO_V2(
      session, arrays.keys.data(), arrays.values.data(), arrays.size()));
}

std::string json_string(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = byte >= ' ' && letter != '"' && letter != '\\';
    quoted += plain ? concat(letter) : concat("\\u00", hex[byte / 16], hex[byte % 16]);
  }
  return quoted + '"';
}

/// Intel's plug-in ignores the built-in provider's keys, and takes OpenVINO's properties as JSON.
void move_to_load_config(KeyValues& options, std::string_view hardware) {
  std::vector<std::string> properties;
  const auto add = [&](const char* property, const std::optional<std::string>& value) {
    if (value) properties.push_back(concat(json_string(property), ':', json_string(*value)));
  };
  if (const auto precision = take(options, "precision")) {
    const std::string name = lower_case(*precision);
    if (name == "accuracy") {
      add("EXECUTION_MODE_HINT", "ACCURACY");
    } else {
      add("INFERENCE_PRECISION_HINT", name == "fp32" ? "f32" : name == "fp16" ? "f16" : name);
    }
  }
  add("INFERENCE_NUM_THREADS", take(options, "num_of_threads"));
  add("NUM_STREAMS", take(options, "num_streams"));
  add("CACHE_DIR", take(options, "cache_dir"));
  if (properties.empty()) return;

  const char* device = hardware == "gpu" ? "GPU" : hardware == "npu" ? "NPU" : "CPU";
  const std::string config = concat('{', json_string(device), ":{", join(properties, ","), "}}");
  if (!options.emplace("load_config", config).second) {
    fail(ErrorCode::invalid_argument,
         "with load_config, put the precision, threads, streams and cache in it too");
  }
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
          .needs = "OpenVINO's libraries and, for the plug-in, an Intel processor, GPU or NPU",
          .append = append_openvino,
          .adapt_to_plugin = move_to_load_config};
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
