// A plug-in provider, "Faulty", that takes float Relu nodes and gets them wrong in the way that
// its option `fault` says: zeros (the default), nan, later (right only the first time), load
// (refuses to compile) or none. With any of them, overlapping runs are an error.
// With cudnn it is right, but also takes Conv nodes, and fails when it runs one.

#include <onnxruntime_c_api.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <new>
#include <span>
#include <string>
#include <thread>
#include <vector>

#ifndef PROVIDER_NAME
#define PROVIDER_NAME "Faulty"
#endif

#define RETURN_ON_ERROR(call) \
  if (OrtStatus* failure = (call)) return failure

namespace {

struct Kernel : OrtNodeComputeInfo {
  Kernel(const OrtApi& table, std::string chosen)
      : OrtNodeComputeInfo{23}, api(table), fault(std::move(chosen)) {
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void**) -> OrtStatus* {
      return nullptr;
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
      auto& kernel = *static_cast<Kernel*>(self);
      if (kernel.running.exchange(true)) return kernel.api.CreateStatus(ORT_FAIL, "runs overlap");
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      OrtStatus* status = kernel.compute(context);
      kernel.running = false;
      return status;
    };
  }

  OrtStatus* compute(OrtKernelContext* context) {
    std::size_t inputs = 0;
    RETURN_ON_ERROR(api.KernelContext_GetInputCount(context, &inputs));
    if (inputs > 1) return api.CreateStatus(ORT_NOT_IMPLEMENTED, "cuDNN is not available");
    const OrtValue* input = nullptr;
    RETURN_ON_ERROR(api.KernelContext_GetInput(context, 0, &input));
    ONNXTensorElementDataType type{};
    const std::int64_t* sizes = nullptr;
    std::size_t rank = 0;
    RETURN_ON_ERROR(api.GetTensorElementTypeAndShapeDataReference(input, &type, &sizes, &rank));
    OrtValue* output = nullptr;
    RETURN_ON_ERROR(api.KernelContext_GetOutput(context, 0, sizes, rank, &output));
    const void* from = nullptr;
    void* to = nullptr;
    std::size_t bytes = 0;
    RETURN_ON_ERROR(api.GetTensorData(input, &from));
    RETURN_ON_ERROR(api.GetTensorMutableData(output, &to));
    RETURN_ON_ERROR(api.GetTensorSizeInBytes(input, &bytes));

    const bool right = fault == "none" || fault == "cudnn" || (fault == "later" && runs++ == 0);
    std::ranges::transform(std::span(static_cast<const float*>(from), bytes / sizeof(float)),
                           static_cast<float*>(to), [&](float x) {
                             return right ? std::max(x, 0.0F) : fault == "nan" ? NAN : 0;
                           });
    return nullptr;
  }

  const OrtApi& api;
  std::string fault;
  int runs = 0;
  std::atomic<bool> running = false;
};

struct Provider : OrtEp {
  Provider(const OrtApi& table, std::string chosen)
      : OrtEp{23}, api(table), fault(std::move(chosen)) {
    GetName = [](const OrtEp*) noexcept { return PROVIDER_NAME; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
      return static_cast<Provider*>(self)->claim(graph, claims);
    };
    Compile = [](OrtEp* self, const OrtGraph**, const OrtNode**, std::size_t count,
                 OrtNodeComputeInfo** kernels, OrtNode**) noexcept {
      const auto& provider = *static_cast<Provider*>(self);
      if (provider.fault == "load") return provider.api.CreateStatus(ORT_FAIL, "the shader is bad");
      std::generate_n(kernels, count,
                      [&] { return new (std::nothrow) Kernel(provider.api, provider.fault); });
      return static_cast<OrtStatus*>(nullptr);
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, std::size_t count) noexcept {
      for (OrtNodeComputeInfo* kernel : std::span(kernels, count))
        delete static_cast<Kernel*>(kernel);
    };
  }

  OrtStatus* claim(const OrtGraph* graph, OrtEpGraphSupportInfo* claims) const {
    std::size_t count = 0;
    RETURN_ON_ERROR(api.Graph_GetNumNodes(graph, &count));
    std::vector<const OrtNode*> nodes(count);
    RETURN_ON_ERROR(api.Graph_GetNodes(graph, nodes.data(), count));
    for (const OrtNode* node : nodes) {
      const char* type = nullptr;
      RETURN_ON_ERROR(api.Node_GetOperatorType(node, &type));
      const std::string_view name = type;
      if (name != "Relu" && (name != "Conv" || fault != "cudnn")) continue;
      RETURN_ON_ERROR(api.GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(claims, &node, 1, nullptr));
    }
    return nullptr;
  }

  const OrtApi& api;
  std::string fault;
};

struct Factory : OrtEpFactory {
  explicit Factory(const OrtApi& table) : OrtEpFactory{23}, api(table) {
    GetName = [](const OrtEpFactory*) noexcept { return PROVIDER_NAME; };
    GetVendor = [](const OrtEpFactory*) noexcept { return "Mortar's tests"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return 0U; };
    GetVersion = [](const OrtEpFactory*) noexcept { return "1.0.0"; };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
      *transfer = nullptr;
      return nullptr;
    };
    GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const* hardware,
                             std::size_t, OrtEpDevice** devices, std::size_t,
                             std::size_t* count) noexcept {
      *count = 1;
      return static_cast<Factory*>(self)->api.GetEpApi()->CreateEpDevice(self, hardware[0], nullptr,
                                                                         nullptr, devices);
    };
    CreateEp = [](OrtEpFactory* self, const OrtHardwareDevice* const*,
                  const OrtKeyValuePairs* const*, std::size_t, const OrtSessionOptions* options,
                  const OrtLogger*, OrtEp** provider) noexcept -> OrtStatus* {
      const OrtApi& ort = static_cast<Factory*>(self)->api;
      std::array<char, 32> fault{};
      std::size_t size = fault.size();
      for (const char* key : {"ep.faulty.fault", "ep.cuda.fault"}) {
        ort.ReleaseStatus(ort.GetSessionConfigEntry(options, key, fault.data(), &size));
      }
      *provider = new (std::nothrow) Provider(ort, fault.data());
      return nullptr;
    };
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
      delete static_cast<Provider*>(provider);
    };
  }

  const OrtApi& api;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] OrtStatus* CreateEpFactories(
    const char*, const OrtApiBase* base, const OrtLogger*, OrtEpFactory** factories, std::size_t,
    std::size_t* count) {
  factories[0] = new Factory(*base->GetApi(24));
  *count = 1;
  return nullptr;
}

extern "C" [[gnu::visibility("default")]] OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<Factory*>(factory);
  return nullptr;
}
