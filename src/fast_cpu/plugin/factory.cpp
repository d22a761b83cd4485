// The runtime's two entry points, and the factory that offers the provider for the CPU.

#include "fast_cpu/kernels/dispatch.hpp"
#include "fast_cpu/plugin/provider.hpp"

namespace mortar::fast_cpu {

namespace {

class Factory : public OrtEpFactory {
 public:
  Factory(Runtime runtime, int release) : OrtEpFactory{}, ort_(runtime), release_(release) {
    ort_version_supported = api_version;
    GetName = [](const OrtEpFactory*) noexcept { return provider_name; };
    GetVendor = [](const OrtEpFactory*) noexcept { return "Mortar"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return std::uint32_t{0}; };
    GetVersion = [](const OrtEpFactory*) noexcept { return MORTAR_VERSION; };
    GetSupportedDevices = offer_devices;
    CreateEp = create_provider;
    ReleaseEp = [](OrtEpFactory*, OrtEp* ep) noexcept { delete static_cast<Provider*>(ep); };

    // Tensors stay in the runtime's ordinary memory, and nothing is queued.
    CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                         OrtAllocator** allocator) noexcept { return none(allocator); };
    ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept {
      return none(transfer);
    };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
    CreateSyncStreamForDevice = [](OrtEpFactory*, const OrtMemoryDevice*, const OrtKeyValuePairs*,
                                   OrtSyncStreamImpl** stream) noexcept { return none(stream); };
  }

 private:
  template <typename Thing>
  static OrtStatus* none(Thing** result) {
    *result = nullptr;
    return nullptr;
  }

  static OrtStatus* offer_devices(OrtEpFactory* factory, const OrtHardwareDevice* const* devices,
                                  std::size_t count, OrtEpDevice** offered, std::size_t room,
                                  std::size_t* offered_count) noexcept {
    const Runtime ort = static_cast<Factory*>(factory)->ort_;
    *offered_count = 0;
    return ort.guard([&] {
      for (std::size_t at = 0; at < count && room > 0 && *offered_count == 0; ++at) {
        if (ort->HardwareDevice_Type(devices[at]) != OrtHardwareDeviceType_CPU) continue;
        const std::string best(supported_kernels().front()->name);
        OrtKeyValuePairs* metadata = nullptr;
        ort->CreateKeyValuePairs(&metadata);
        ort->AddKeyValuePair(metadata, "isa", best.c_str());
        OrtStatus* status =
            ort->GetEpApi()->CreateEpDevice(factory, devices[at], metadata, nullptr, offered);
        ort->ReleaseKeyValuePairs(metadata);
        ort.check(status);
        *offered_count = 1;
      }
    });
  }

  static OrtStatus* create_provider(OrtEpFactory* factory, const OrtHardwareDevice* const*,
                                    const OrtKeyValuePairs* const*, std::size_t,
                                    const OrtSessionOptions* options, const OrtLogger* logger,
                                    OrtEp** provider) noexcept {
    const auto& self = *static_cast<Factory*>(factory);
    return self.ort_.guard([&] {
      *provider = std::make_unique<Provider>(self.ort_, self.release_, options, logger).release();
    });
  }

  Runtime ort_;
  int release_;
};

}  // namespace

}  // namespace mortar::fast_cpu

extern "C" {

[[gnu::visibility("default")]] OrtStatus* CreateEpFactories(const char* /*registered_name*/,
                                                            const OrtApiBase* base,
                                                            const OrtLogger* /*default_logger*/,
                                                            OrtEpFactory** factories,
                                                            std::size_t room, std::size_t* count) {
  using namespace mortar::fast_cpu;
  const OrtApi* api = base->GetApi(api_version);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL,
                                         "MortarFastCpu needs ONNX Runtime 1.23 or later");
  }
  const Runtime ort(*api);
  return ort.guard([&] {
    if (room == 0) throw std::invalid_argument("the runtime left no room for a factory");
    const std::string version = base->GetVersionString();
    factories[0] = new Factory(ort, std::stoi(version.substr(version.find('.') + 1)));
    *count = 1;
  });
}

[[gnu::visibility("default")]] OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<mortar::fast_cpu::Factory*>(factory);
  return nullptr;
}

}  // extern "C"
