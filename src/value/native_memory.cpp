#include "value/native_memory.hpp"

namespace mortar::detail {
namespace {

constexpr int api_with_open_devices = 23;

struct KnownMemory {
  const Environment* env;
  Device device;
  const OrtMemoryInfo* info;
  const KnownMemory* next;
};

/// Only ever grows at its head, so runs read it without a lock.
std::atomic<const KnownMemory*> known_memory{nullptr};

OrtMemoryInfoDeviceType native_type(Hardware hardware) {
  switch (hardware) {
    case Hardware::cpu: return OrtMemoryInfoDeviceType_CPU;
    case Hardware::gpu: return OrtMemoryInfoDeviceType_GPU;
    case Hardware::npu: return OrtMemoryInfoDeviceType_NPU;
    case Hardware::other: break;
  }
  return OrtMemoryInfoDeviceType_FPGA;
}

const OrtMemoryInfo* create_memory_info(const Environment& env, Device device) {
  const OrtApi& api = env.api;
  if (device == Device::cpu()) {
    return env.get<OrtMemoryInfo*>(api.CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault);
  }
  // Older runtimes keep the name's address, and a Device's name never moves.
  const char* name = device.name().data();
  const OrtMemType use = device.host_accessible() ? OrtMemTypeCPUOutput : OrtMemTypeDefault;
  // DirectML numbers its memory 0 on every adapter.
  const int id = device.name() == Device::directml().name() ? 0 : device.id();
  OrtMemoryInfo* info = nullptr;
  OrtStatus* status = api.CreateMemoryInfo(name, OrtDeviceAllocator, id, use, &info);
  if (status == nullptr || env.identity.api_version < api_with_open_devices) {
    env.check(status);
    return info;
  }
  api.ReleaseStatus(status);
  return env.get<OrtMemoryInfo*>(
      api.CreateMemoryInfo_V2, name, native_type(device.hardware()), device.vendor_id(), id,
      device.host_accessible() ? OrtDeviceMemoryType_HOST_ACCESSIBLE : OrtDeviceMemoryType_DEFAULT,
      std::size_t{0}, OrtDeviceAllocator);
}

}  // namespace

const OrtMemoryInfo* memory_info_of(const Environment& env, Device device) {
  const KnownMemory* head = known_memory.load();
  for (const KnownMemory* entry = head; entry != nullptr; entry = entry->next) {
    if (entry->env == &env && entry->device == device) return entry->info;
  }
  auto* added = new KnownMemory{&env, device, create_memory_info(env, device), head};
  while (!known_memory.compare_exchange_weak(added->next, added)) {
  }
  return added->info;
}

Device device_of(const Environment& env, const OrtMemoryInfo* info) {
  const OrtApi& api = env.api;
  const std::string_view name = env.get<const char*>(api.MemoryInfoGetName, info);
  if (name == "Cpu") return Device::cpu();
  if (name.starts_with("WebGPU_B")) return Device::webgpu();  // versions abbreviate it differently

  OrtMemoryInfoDeviceType type = OrtMemoryInfoDeviceType_CPU;
  api.MemoryInfoGetDeviceType(info, &type);
  Hardware hardware = Hardware::other;
  for (const Hardware each : {Hardware::cpu, Hardware::gpu, Hardware::npu}) {
    if (native_type(each) == type) hardware = each;
  }
  const bool recent = env.identity.api_version >= api_with_open_devices;
  const bool pinned =
      recent && api.MemoryInfoGetDeviceMemType(info) == OrtDeviceMemoryType_HOST_ACCESSIBLE;
  return {name, env.get<int>(api.MemoryInfoGetId, info), hardware,
          hardware == Hardware::cpu || pinned, recent ? api.MemoryInfoGetVendorId(info) : 0};
}

}  // namespace mortar::detail
