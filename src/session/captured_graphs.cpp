#include "session/captured_graphs.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <mortar/allocator.hpp>

#include "session/run_control.hpp"
#include "support/names.hpp"
#include "support/text.hpp"
#include "value/native_memory.hpp"
#include "value/native_value.hpp"

namespace mortar::detail {
namespace {

bool asks_for_capture(const KeyValues& options) {
  return std::ranges::any_of(options, [](const auto& option) {
    return is_capture_key(option.first) &&
           (option.second == "1" || lower_case(option.second) == "true");
  });
}

long long graph_id(const RunOptions* options) {
  if (options == nullptr) return 0;
  const auto entry = options->config.find("gpu_graph_id");
  return entry == options->config.end() ? 0 : std::strtoll(entry->second.c_str(), nullptr, 10);
}

AnyTensor borrowed(const TensorBase& tensor) {
  return {tensor.type(), tensor.shape(), const_cast<void*>(tensor.raw_data()), nullptr,
          tensor.device()};
}

}  // namespace

bool is_capture_key(std::string_view key) {
  constexpr std::array<std::string_view, 5> keys{"enable_cuda_graph", "trt_cuda_graph_enable",
                                                 "enable_hip_graph", "enable_graph_capture",
                                                 "enableGraphCapture"};
  return std::ranges::any_of(keys, [&](std::string_view each) { return key.ends_with(each); });
}

std::shared_ptr<CapturedGraphs> CapturedGraphs::of(SessionState& session) {
  const SessionOptions& options = session.options;
  const bool asked_for =
      asks_for_capture(options.config) ||
      std::ranges::any_of(options.providers, asks_for_capture, &Provider::options);
  if (!asked_for || session.devices.front().host_accessible()) return nullptr;
  return std::make_shared<CapturedGraphs>(session);
}

bool CapturedGraphs::applies_to(const RunOptions* options) { return graph_id(options) != -1; }

template <class... Parts>
void CapturedGraphs::refuse(const Parts&... why) const {
  fail(ErrorCode::invalid_argument, session_.name, " runs as a captured graph, so ", why...);
}

void CapturedGraphs::refuse_kind(const ValueInfo& declared) const {
  refuse('"', declared.name, "\" must be a tensor of numbers");
}

Allocator CapturedGraphs::memory(Device device) const {
  return Access::wrap<Session>(session_.shared_from_this()).allocator(device);
}

Outputs CapturedGraphs::run(std::span<const Input> inputs, std::span<const Output> outputs,
                            const RunOptions* options) {
  session_.require_same_process();
  const std::lock_guard lock(mutex_);
  const auto known = graphs_.find(graph_id(options));
  // It is kept even if this run fails, since the provider may have captured it by then.
  Capture& graph = known != graphs_.end()
                       ? known->second
                       : graphs_.emplace(graph_id(options), prepare(inputs, outputs)).first->second;
  if (graph.in_place) {
    for (const auto& [declared, buffer, device] : outputs) {
      matching(graph, graph.outputs, *declared, buffer ? &*buffer : nullptr);
    }
    if (outputs.size() != graph.outputs.size()) refuse("each run needs the first run's outputs");
  }
  feed(graph, inputs);

  std::optional<RunOptions> waiting;
  if (!graph.in_place && options != nullptr && !options->synchronize) {
    waiting.emplace(*options).synchronize = true;  // the outputs are copied next
  }
  run_under_control(session_, waiting ? &*waiting : options, [&](const OrtRunOptions* native) {
    return session_.env.api.RunWithBinding(session_.handle.get(), native, graph.binding.get());
  });
  if (graph.outputs.empty()) keep_outputs(graph);

  std::vector<NamedValue> results;
  for (const Output& output : outputs) {
    results.push_back({output.declared->name, deliver(graph, output)});
  }
  return results;
}

CapturedGraphs::Capture CapturedGraphs::prepare(std::span<const Input> inputs,
                                                std::span<const Output> outputs) const {
  const Environment& env = session_.env;
  const OrtApi& api = env.api;
  const Device device = session_.devices.front();
  const OrtMemoryInfo* there = memory_info_of(env, device);
  const auto is_there = [&](const Input& input) { return input.tensor.device() == device; };
  const auto is_written_there = [&](const Output& output) {
    return output.buffer && output.buffer->device() == device &&
           std::ranges::count(session_.inputs, output.declared->name, &ValueInfo::name) == 0;
  };
  Capture graph{
      .allocator =
          env.make(api.ReleaseAllocator, api.CreateAllocator, session_.handle.get(), there),
      .in_place =
          std::ranges::all_of(inputs, is_there) && std::ranges::all_of(outputs, is_written_there),
      .binding = env.make(api.ReleaseIoBinding, api.CreateIoBinding, session_.handle.get())};

  for (const auto& [declared, tensor] : inputs) {
    Buffer& buffer = graph.inputs[declared];
    if (is_read_on_host(*declared)) buffer.fixed_value = memory(device).download(tensor);
    if (graph.in_place) {
      buffer.tensor = borrowed(tensor);
      continue;
    }
    const auto turn = session_.take_turn();
    const Shape& shape = tensor.shape();
    auto value = env.make(api.ReleaseValue, api.CreateTensorAsOrtValue, graph.allocator.get(),
                          shape.begin(), shape.rank(), to_native(tensor.type()));
    buffer.tensor = adopt_tensor(env, std::move(value), device, nullptr);
  }
  if (graph.in_place) {
    for (const Output& output : outputs) {
      const AnyTensor& tensor = graph.outputs[output.declared].tensor = borrowed(*output.buffer);
      env.check(api.BindOutput(graph.binding.get(), output.declared->name.c_str(),
                               to_native(env, tensor).get()));
    }
    return graph;
  }
  for (const ValueInfo& output : session_.outputs) {  // a later run may ask for any
    if (output.type.kind != ValueKind::tensor || output.type.element == ElementType::string) {
      refuse_kind(output);
    }
    env.check(api.BindOutputToDevice(graph.binding.get(), output.name.c_str(), there));
  }
  return graph;
}

bool CapturedGraphs::is_read_on_host(const ValueInfo& input) const {
  const Environment& env = session_.env;
  const auto found = std::ranges::find(session_.inputs, input.name, &ValueInfo::name);
  if (env.identity.api_version < 23 || found == session_.inputs.end()) return false;
  std::vector<const OrtMemoryInfo*> places(session_.inputs.size());
  if (!env.succeeded(env.api.SessionGetMemoryInfoForInputs(session_.handle.get(), places.data(),
                                                           places.size()))) {
    return false;
  }
  const OrtMemoryInfo* place = places[static_cast<std::size_t>(found - session_.inputs.begin())];
  return place != nullptr && device_of(env, place).host_accessible();
}

const CapturedGraphs::Buffer& CapturedGraphs::matching(const Capture& graph, const Buffers& buffers,
                                                       const ValueInfo& declared,
                                                       const TensorBase* given) const {
  const auto found = buffers.find(&declared);
  if (found == buffers.end()) refuse('"', declared.name, "\" had to be in its first run");
  const AnyTensor& kept = found->second.tensor;
  if (given != nullptr && (given->type() != kept.type() || given->shape() != kept.shape())) {
    refuse('"', declared.name, "\" must stay ", describe(kept), ", but is ", describe(*given),
           "; give each set of shapes its own gpu_graph_id or session");
  }
  if (graph.in_place && (given == nullptr || given->raw_data() != kept.raw_data() ||
                         given->device() != kept.device())) {
    refuse('"', declared.name, "\" must stay the tensor that its first run had; copy into that ",
           "with Allocator::copy, or bind the outputs to a device from the start");
  }
  return found->second;
}

void CapturedGraphs::feed(const Capture& graph, std::span<const Input> inputs) const {
  const Environment& env = session_.env;
  if (inputs.size() != graph.inputs.size()) refuse("each run needs the first run's inputs");
  for (const auto& [declared, tensor] : inputs) {
    const Buffer& buffer = matching(graph, graph.inputs, *declared, &tensor);
    AnyTensor kept = buffer.tensor;
    if (buffer.fixed_value && !std::ranges::equal(memory(kept.device()).download(tensor).bytes(),
                                                  buffer.fixed_value->bytes())) {
      refuse('"', declared->name, "\" must keep its value, which the device does not read");
    }
    if (!graph.in_place) memory(kept.device()).copy(tensor, kept);
    const auto turn = session_.take_turn();
    env.check(
        env.api.BindInput(graph.binding.get(), declared->name.c_str(), to_native(env, kept).get()));
  }
}

// The binding keeps the tensors that the first run made, and later runs write into them.
void CapturedGraphs::keep_outputs(Capture& graph) const {
  std::vector<Owned<OrtValue>> values = bound_outputs(session_.env, graph.binding.get());
  for (std::size_t i = 0; i < values.size(); ++i) {
    graph.outputs[&session_.outputs[i]].tensor =
        from_native(session_.env, std::move(values[i]), nullptr, session_.devices.front()).tensor();
  }
}

Value CapturedGraphs::deliver(const Capture& graph, const Output& output) const {
  if (graph.in_place) return {};
  const TensorBase* buffer = output.buffer ? &*output.buffer : nullptr;
  const AnyTensor& result = matching(graph, graph.outputs, *output.declared, buffer).tensor;
  const Allocator allocator = memory(session_.devices.front());
  if (buffer != nullptr) {
    AnyTensor destination = borrowed(*buffer);
    allocator.copy(result, destination);
    return {};
  }
  return output.device == Device::cpu() ? allocator.download(result)
                                        : memory(output.device).upload(result);
}

}  // namespace mortar::detail
