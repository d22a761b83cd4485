#include <mortar/allocator.hpp>

#include <algorithm>
#include <cstdlib>

#include <mortar/graph.hpp>

#include "session/open.hpp"
#include "support/text.hpp"
#include "value/native_memory.hpp"
#include "value/native_value.hpp"

namespace mortar {
using namespace detail;

struct Allocator::State {
  /// The runtime copies directly only from 1.23, and only for some providers. For the others, a
  /// model that does nothing moves the data as it would any input and output.
  void copy_through_model(ElementType type, const OrtValue* source, OrtValue* destination) {
    const Environment& env = session->env;
    const char* input = "from";
    const char* output = "to";
    std::shared_ptr<SessionState>& copier = copiers[type];
    if (copier == nullptr) {
      Graph graph;
      graph.output(output,
                   graph.node("Identity", {graph.input(input, ValueType{.element = type})}));
      SessionOptions options{.runtime = session->runtime,
                             .providers = session->options.providers,
                             .threads = 1,
                             .name = "copy"};
      for (Provider& provider : options.providers) {
        // A captured graph would replay the first copy's addresses.
        for (const char* key : {"enable_cuda_graph", "trt_cuda_graph_enable", "enable_hip_graph",
                                "enableGraphCapture"}) {
          provider.options.erase(key);
        }
      }
      const std::vector<std::byte> model = graph.serialize();
      try {
        copier = open_session({.bytes = model}, options);
      } catch (const std::exception& error) {
        fail(ErrorCode::provider_failed, "cannot copy ", type, " to or from ", device, ": ",
             error.what());
      }
    }
    env.check(
        env.api.Run(copier->handle.get(), nullptr, &input, &source, 1, &output, 1, &destination),
        ErrorCode::provider_failed);
  }

  std::shared_ptr<SessionState> session;
  Device device;
  Owned<OrtAllocator> handle;
  std::mutex copiers_mutex;
  std::map<ElementType, std::shared_ptr<SessionState>> copiers;
};

Allocator Session::allocator(Device device) const {
  const Environment& env = state_->env;
  env.require(Feature::binding);
  require_device(*state_, device);
  auto state = std::make_shared<Allocator::State>();
  state->session = state_;
  state->device = device;
  state->handle = env.make(env.api.ReleaseAllocator, env.api.CreateAllocator, state_->handle.get(),
                           memory_info_of(env, device));
  return Allocator(std::move(state));
}

Device Allocator::device() const noexcept { return state_->device; }

AnyTensor Allocator::allocate(ElementType type, const Shape& shape) const {
  SessionState& session = *state_->session;
  if (bit_width(type) == 0)
    fail(ErrorCode::invalid_argument, "an allocator cannot hold ", type, " elements");
  session.require_same_process();
  const Environment& env = session.env;
  const auto turn = session.take_turn();
  OrtValue* value = nullptr;
  env.check(env.api.CreateTensorAsOrtValue(state_->handle.get(), shape.begin(), shape.rank(),
                                           to_native(type), &value),
            ErrorCode::limit_exceeded);
  return adopt_tensor(env, {value, {env.api.ReleaseValue}}, state_->device, state_);
}

AnyTensor Allocator::upload(const TensorBase& source) const {
  AnyTensor result = allocate(source.type(), source.shape());
  copy(source, result);
  return result;
}

AnyTensor Allocator::download(const TensorBase& source) const {
  if (source.device().host_accessible()) return source.clone();
  AnyTensor result(source.type(), source.shape());
  copy(source, result);
  return result;
}

void Allocator::copy(const TensorBase& source, const AnyMutableView& destination) const {
  if (source.type() != destination.type() || source.shape() != destination.shape()) {
    fail(ErrorCode::invalid_argument, "cannot copy ", describe(source), " into ",
         describe(destination));
  }
  if (source.device().host_accessible() && destination.device().host_accessible()) {
    std::ranges::copy(source.bytes(), static_cast<std::byte*>(destination.raw_data()));
    return;
  }
  SessionState& session = *state_->session;
  session.require_same_process();
  for (const Device end : {source.device(), destination.device()}) {
    if (!end.host_accessible()) require_device(session, end);
  }
  if (source.size() == 0) return;

  const Environment& env = session.env;
  const Owned<OrtValue> owned_source = to_native(env, source);
  const Owned<OrtValue> owned_destination = to_native(env, destination);
  const OrtValue* from = owned_source.get();
  OrtValue* to = owned_destination.get();
  const auto turn = session.take_turn();
  if (env.identity.api_version >= 23 &&
      env.succeeded(env.api.CopyTensors(env.handle(), &from, &to, nullptr, 1)))
    return;
  const std::lock_guard lock(state_->copiers_mutex);
  state_->copy_through_model(source.type(), from, to);
}

std::map<std::string, std::int64_t> Allocator::statistics() const {
  const Environment& env = state_->session->env;
  env.require(Feature::allocator_statistics);
  const auto pairs =
      env.make(env.api.ReleaseKeyValuePairs, env.api.AllocatorGetStats, state_->handle.get());
  std::map<std::string, std::int64_t> counters;
  for (const auto& [name, text] : env.read_pairs(pairs.get()))
    counters[name] = std::strtoll(text.c_str(), nullptr, 10);
  return counters;
}

}  // namespace mortar
