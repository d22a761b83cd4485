// The table's entries for tensors, their types and their memory.

#include "table.hpp"
#include "value/native_value.hpp"

namespace mortar::web {
namespace {

const std::vector<Dimension>& axes_of(const OrtTensorTypeAndShapeInfo* info) {
  static const std::vector<Dimension> none;
  return info->type.shape ? *info->type.shape : none;
}

std::string& string_at(const OrtValue* value, std::size_t index) {
  return value->tensor.as<std::string>().data()[index];
}

void add_memory_entries(OrtApi& api) {
  api.CreateCpuMemoryInfo =
      Checked([](auto /*kind*/, auto /*use*/, OrtMemoryInfo** out) { *out = new OrtMemoryInfo; });
  api.CreateMemoryInfo = Checked([](const char* name, auto /*kind*/, int id, auto /*use*/,
                                    OrtMemoryInfo** out) {
    if (name != Device::webgpu().name() || id != 0) {
      throw Error(ErrorCode::unsupported, "the browser has no memory named " + std::string(name));
    }
    *out = new OrtMemoryInfo{Device::webgpu()};
  });
  api.ReleaseMemoryInfo = [](OrtMemoryInfo* info) { delete info; };
  api.MemoryInfoGetName = Checked(
      [](const OrtMemoryInfo* info, const char** out) { *out = info->device.name().data(); });
  api.ReleaseAllocator = [](OrtAllocator* allocator) {
    delete static_cast<DeviceAllocator*>(allocator);
  };
}

void add_type_entries(OrtApi& api) {
  using Info = const OrtTensorTypeAndShapeInfo*;
  api.GetOnnxTypeFromTypeInfo = Checked([](const OrtTypeInfo* info, ONNXType* out) {
    *out = info->tensor.type.kind == ValueKind::tensor ? ONNX_TYPE_TENSOR : ONNX_TYPE_UNKNOWN;
  });
  api.CastTypeInfoToTensorInfo =
      Checked([](const OrtTypeInfo* info, Info* out) { *out = &info->tensor; });
  api.ReleaseTypeInfo = [](OrtTypeInfo* info) { delete info; };

  api.GetTensorElementType = Checked([](Info info, ONNXTensorElementDataType* out) {
    *out = detail::to_native(info->type.element);
  });
  api.GetDimensionsCount =
      Checked([](Info info, std::size_t* out) { *out = axes_of(info).size(); });
  api.GetDimensions = Checked([](Info info, std::int64_t* out, std::size_t count) {
    for (std::size_t axis = 0; axis < count; ++axis) out[axis] = axes_of(info).at(axis).size;
  });
  api.GetSymbolicDimensions = Checked([](Info info, const char** out, std::size_t count) {
    for (std::size_t axis = 0; axis < count; ++axis) {
      out[axis] = axes_of(info).at(axis).symbol.c_str();
    }
  });
  api.TensorTypeAndShape_HasShape = [](Info info) noexcept { return info->type.shape.has_value(); };
}

void add_tensor_entries(OrtApi& api) {
  api.CreateTensorWithDataAsOrtValue = Checked(
      [](const OrtMemoryInfo* memory, void* data, std::size_t /*size*/, const std::int64_t* sizes,
         std::size_t rank, ONNXTensorElementDataType type, OrtValue** out) {
        const Shape shape = std::span(sizes, rank);
        *out = new OrtValue{{detail::from_native(type), shape, data, nullptr, memory->device}};
      });
  api.CreateTensorAsOrtValue =
      Checked([](OrtAllocator* allocator, const std::int64_t* sizes, std::size_t rank,
                 ONNXTensorElementDataType native_type, OrtValue** out) {
        const Shape shape = std::span(sizes, rank);
        const auto type = detail::from_native(native_type);
        const bool on_host = allocator->Info(allocator)->device.host_accessible();
        *out = new OrtValue{on_host ? AnyTensor(type, shape) : host::allocate_on_gpu(type, shape)};
      });
  api.ReleaseValue = [](OrtValue* value) { delete value; };

  api.HasValue = Checked([](const OrtValue* /*value*/, int* out) { *out = 1; });
  api.GetValueType =
      Checked([](const OrtValue* /*value*/, ONNXType* out) { *out = ONNX_TYPE_TENSOR; });
  api.GetTensorMutableData =
      Checked([](OrtValue* value, void** out) { *out = value->tensor.raw_data(); });
  api.GetTensorMemoryInfo =
      Checked([](const OrtValue* value, const OrtMemoryInfo** out) { *out = &value->memory; });
  api.GetTensorElementTypeAndShapeDataReference =
      Checked([](const OrtValue* value, ONNXTensorElementDataType* type, const std::int64_t** sizes,
                 std::size_t* rank) {
        *type = detail::to_native(value->tensor.type());
        *sizes = value->tensor.shape().begin();
        *rank = value->tensor.shape().rank();
      });
  api.CopyTensors = Checked([](const OrtEnv* /*env*/, const OrtValue* const* sources,
                               OrtValue* const* destinations, auto* /*stream*/, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) host::copy(sources[i]->tensor, destinations[i]->tensor);
  });

  api.GetResizedStringTensorElementBuffer =
      Checked([](OrtValue* value, std::size_t index, std::size_t size, char** out) {
        string_at(value, index).resize(size);
        *out = string_at(value, index).data();
      });
  api.GetStringTensorElementLength =
      Checked([](const OrtValue* value, std::size_t index, std::size_t* out) {
        *out = string_at(value, index).size();
      });
  api.GetStringTensorElement =
      Checked([](const OrtValue* value, std::size_t size, std::size_t index, void* out) {
        string_at(value, index).copy(static_cast<char*>(out), size);
      });
}

}  // namespace

void add_value_entries(OrtApi& api) {
  add_memory_entries(api);
  add_type_entries(api);
  add_tensor_entries(api);
}

}  // namespace mortar::web
