#include <mortar/device.hpp>

#include <atomic>
#include <memory>

#include "support/text.hpp"

namespace mortar {

struct Device::Record {
  std::string name;
  int id;
  Hardware hardware;
  bool host_accessible;
  std::uint32_t vendor_id;

  bool operator==(const Record&) const = default;
};

std::string_view to_string(Hardware hardware) noexcept {
  switch (hardware) {
    case Hardware::cpu: return "cpu";
    case Hardware::gpu: return "gpu";
    case Hardware::npu: return "npu";
    case Hardware::other: break;
  }
  return "other";
}

// Each distinct device is recorded once and for good, which makes a Device one pointer.
Device::Device(std::string_view name, int id, Hardware hardware, bool host_accessible,
               std::uint32_t vendor_id) {
  if (name == "Cpu") return;
  struct Entry {
    Record record;
    const Entry* next = nullptr;
  };
  // It only grows at its head, so it needs no lock that a forked child could find held.
  static std::atomic<const Entry*> newest = nullptr;
  Entry wanted{{std::string(name), id, hardware, host_accessible, vendor_id}, newest};
  while (true) {
    for (const Entry* known = wanted.next; known != nullptr; known = known->next) {
      record_ = &known->record;
      if (*record_ == wanted.record) return;
    }
    auto added = std::make_unique<Entry>(wanted);
    if (newest.compare_exchange_strong(wanted.next, added.get())) {
      record_ = &added.release()->record;
      return;
    }
  }
}

namespace {
constexpr std::uint32_t nvidia = 0x10DE;
constexpr std::uint32_t microsoft = 0x1414;
}  // namespace

Device Device::cuda(int id) { return {"Cuda", id, Hardware::gpu, false, nvidia}; }
Device Device::cuda_pinned(int id) { return {"CudaPinned", id, Hardware::gpu, true, nvidia}; }
Device Device::directml(int id) { return {"DML", id, Hardware::gpu, false, microsoft}; }
Device Device::webgpu() { return {"WebGPU_Buffer", 0, Hardware::gpu, false}; }

std::string_view Device::name() const noexcept {
  return record_ ? std::string_view(record_->name) : "Cpu";
}
int Device::id() const noexcept { return record_ ? record_->id : 0; }
Hardware Device::hardware() const noexcept { return record_ ? record_->hardware : Hardware::cpu; }
std::uint32_t Device::vendor_id() const noexcept { return record_ ? record_->vendor_id : 0; }
bool Device::host_accessible() const noexcept { return !record_ || record_->host_accessible; }

std::string to_string(Device device) {
  return device == Device::cpu() ? "Cpu" : detail::concat(device.name(), ':', device.id());
}

}  // namespace mortar
