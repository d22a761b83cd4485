#include <mortar/allocator.hpp>

#include <algorithm>
#include <cstdlib>

#include "session/device_copy.hpp"
#include "support/text.hpp"
#include "value/native_memory.hpp"
#include "value/native_value.hpp"

namespace mortar {
using namespace detail;

struct Allocator::State {
  std::shared_ptr<SessionState> session;
  Device device;
  Owned<OrtAllocator> handle;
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
  copy_on_device(*state_->session, source, destination);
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
