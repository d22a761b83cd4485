#include "session/device_copy.hpp"

#include <algorithm>

#include <mortar/graph.hpp>

#include "session/captured_graphs.hpp"
#include "session/open.hpp"
#include "support/text.hpp"
#include "value/native_value.hpp"

namespace mortar::detail {
namespace {

constexpr const char* input_name = "from";
constexpr const char* output_name = "to";

/// The runtime copies directly only from 1.23, and only for some providers. For the others, a
/// model that does nothing moves the data as it would any input and output.
const SessionState& copier_of(SessionState& session, ElementType type) {
  std::shared_ptr<SessionState>& copier = session.copiers[type];
  if (copier != nullptr) return *copier;
  Graph graph;
  // It has one axis, since TensorRT would take a value with no declared shape for a scalar.
  const GraphValue elements = graph.input(input_name, type, {"elements"});
  graph.output(output_name, graph.node("Identity", {elements}), type, {"elements"});
  const std::vector<std::byte> model = graph.serialize();
  try {
    copier = open_session({.bytes = model},
                          {.runtime = session.runtime,
                           .providers = providers_for_copying(session.options.providers),
                           .threads = 1,
                           .name = "copy"});
  } catch (const std::exception& error) {
    fail(ErrorCode::provider_failed, "cannot copy ", type, " to or from ", session.devices.front(),
         ": ", error.what());
  }
  return *copier;
}

Owned<OrtValue> flattened(const Environment& env, const TensorBase& tensor) {
  const Shape shape{static_cast<std::int64_t>(tensor.size())};
  return to_native(env, AnyView(tensor.type(), shape, tensor.raw_data(), tensor.device()));
}

}  // namespace

std::vector<Provider> providers_for_copying(const std::vector<Provider>& providers) {
  std::vector<Provider> copying;
  for (Provider provider : providers) {
    if (provider.name == "tensorrt") {  // CUDA has the same memory, and builds no engine
      provider = {"cuda", std::move(provider.options)};
      std::erase_if(provider.options, [](const auto& option) {
        return option.first != "device_id" && !option.first.ends_with("user_compute_stream");
      });
    }
    // These describe the real model: its graph to capture, and TensorRT RTX's range of shapes.
    std::erase_if(provider.options, [](const auto& option) {
      return is_capture_key(option.first) || option.first.starts_with("nv_profile_");
    });
    if (std::ranges::count(copying, provider.name, &Provider::name) == 0) {
      copying.push_back(std::move(provider));
    }
  }
  return copying;
}

void copy_on_device(SessionState& session, const TensorBase& source,
                    const AnyMutableView& destination) {
  session.require_same_process();
  for (const Device end : {source.device(), destination.device()}) {
    if (!end.host_accessible()) require_device(session, end);
  }
  if (source.size() == 0) return;

  const Environment& env = session.env;
  const Owned<OrtValue> owned_source = flattened(env, source);
  const Owned<OrtValue> owned_destination = flattened(env, destination);
  const OrtValue* from = owned_source.get();
  OrtValue* to = owned_destination.get();
  const auto turn = session.take_turn();
  if (env.identity.api_version >= 23 &&
      env.succeeded(env.api.CopyTensors(env.handle(), &from, &to, nullptr, 1))) {
    return;
  }
  env.check(env.api.Run(copier_of(session, source.type()).handle.get(), nullptr, &input_name, &from,
                        1, &output_name, 1, &to),
            ErrorCode::provider_failed);
}

}  // namespace mortar::detail
