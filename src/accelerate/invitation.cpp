#include "accelerate/invitation.hpp"

#include <onnxruntime_c_api.h>

#include <exception>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "accelerate/libraries.hpp"

namespace mortar::accelerate {
namespace {

thread_local bool invited = false;

// Every factory of fast-cpu has the same one.
decltype(OrtEpFactory::CreateEp) create_fast_cpu = nullptr;

OrtStatus* create_if_invited(OrtEpFactory* factory, const OrtHardwareDevice* const* devices,
                             const OrtKeyValuePairs* const* metadata, std::size_t count,
                             const OrtSessionOptions* options, const OrtLogger* logger,
                             OrtEp** provider) noexcept {
  OrtStatus* status = create_fast_cpu(factory, devices, metadata, count, options, logger, provider);
  if (status == nullptr && !invited) {
    (*provider)->GetCapability = [](OrtEp*, const OrtGraph*, OrtEpGraphSupportInfo*) noexcept {
      return OrtStatusPtr{};
    };
  }
  return status;
}

std::string describe(std::span<const fast_cpu::Tally> tallies) {
  std::size_t taken = 0;
  std::size_t all = 0;
  std::map<std::string_view, std::size_t> left;
  for (const fast_cpu::Tally& tally : tallies) {
    all += tally.count;
    (tally.reason != nullptr ? left[tally.reason] : taken) += tally.count;
  }
  std::string text =
      "fast-cpu took " + std::to_string(taken) + " of " + std::to_string(all) + " nodes";
  if (taken > 0 || left.empty()) return text;
  auto commonest = left.begin();
  for (auto each = left.begin(); each != left.end(); ++each) {
    if (each->second > commonest->second) commonest = each;
  }
  return text.append("; the commonest reason: ").append(commonest->first);
}

struct LoadFromPython {
  Hearing hearing;
  Invitation invitation;
};
thread_local LoadFromPython* load_from_python = nullptr;

}  // namespace

Invitation::Invitation() : outer_(std::exchange(invited, true)) {}

Invitation::~Invitation() { invited = outer_; }

Hearing::Hearing()
    : listen_(reinterpret_cast<fast_cpu::Listen*>(find_in_fast_cpu(fast_cpu::listen_symbol))),
      outer_(listen_(&listener_)) {}

Hearing::~Hearing() { listen_(outer_); }

void Hearing::hear(void* self, const fast_cpu::Tally* tallies, std::size_t count) noexcept {
  auto& hearing = *static_cast<Hearing*>(self);
  hearing.was_shown_ = count > 0;
  if (count > 0) hearing.outcome_ = describe({tallies, count});
}

void Hearing::hear_precision(void* self, const fast_cpu::PrecisionTally& tally) noexcept {
  auto& hearing = *static_cast<Hearing*>(self);
  if (hearing.was_shown_) hearing.outcome_ += "; " + fast_cpu::describe(tally);
}

#pragma GCC visibility push(default)
extern "C" {

OrtStatus* CreateEpFactories(const char* name, const OrtApiBase* base, const OrtLogger* logger,
                             OrtEpFactory** factories, std::size_t room, std::size_t* count) try {
  const auto create = reinterpret_cast<CreateEpApiFactoriesFn>(find_in_fast_cpu(__func__));
  if (OrtStatus* status = create(name, base, logger, factories, room, count)) return status;
  create_fast_cpu = std::exchange(factories[0]->CreateEp, create_if_invited);
  return nullptr;
} catch (const std::exception& error) {
  return base->GetApi(1)->CreateStatus(ORT_FAIL, error.what());
}

OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  return reinterpret_cast<ReleaseEpApiFactoryFn>(find_in_fast_cpu(__func__))(factory);
}

// The official Python package has its runtime built in, so python/mortar/_hook loads its sessions,
// between these two calls, once this library is registered.
void MortarInviteFastCpu() { load_from_python = new LoadFromPython; }

void MortarDismissFastCpu(char* outcome, std::size_t room) {
  outcome[load_from_python->hearing.outcome().copy(outcome, room - 1)] = '\0';
  delete std::exchange(load_from_python, nullptr);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace mortar::accelerate
