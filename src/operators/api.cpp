#include "operators/api.hpp"

#include "support/text.hpp"
#include "value/native_type.hpp"

namespace mortar::detail {

std::string OperatorApi::take_message(OrtStatus* status) const {
  if (status == nullptr) return {};
  const Released<OrtStatus> owner(status, table.ReleaseStatus);
  return table.GetErrorMessage(status);
}

void OperatorApi::reject(OrtStatus* status) const {
  fail(ErrorCode::internal, take_message(status));
}

OrtStatus* OperatorApi::current_failure(std::string_view prefix) const noexcept {
  try {
    try {
      throw;
    } catch (const std::exception& error) {
      return table.CreateStatus(ORT_FAIL, concat(prefix, error.what()).c_str());
    } catch (...) {
      const std::string text = concat(prefix, "it threw something that is not a std::exception");
      return table.CreateStatus(ORT_FAIL, text.c_str());
    }
  } catch (...) {
    return table.CreateStatus(ORT_FAIL, "out of memory");
  }
}

ValueType OperatorApi::declared_type(const OrtTensorTypeAndShapeInfo* info) const {
  ValueType type{.element =
                     from_native(get<ONNXTensorElementDataType>(table.GetTensorElementType, info))};
  const auto rank = get<std::size_t>(table.GetDimensionsCount, info);
  if (rank == 0) return type;
  std::vector<std::int64_t> sizes(rank);
  std::vector<const char*> symbols(rank, "");
  check(table.GetDimensions(info, sizes.data(), rank));
  check(table.GetSymbolicDimensions(info, symbols.data(), rank));
  type.shape.emplace();
  for (std::size_t axis = 0; axis < rank; ++axis) {
    type.shape->push_back(sizes[axis] >= 0 ? Dimension(sizes[axis]) : Dimension(symbols[axis]));
  }
  return type;
}

ElementType OperatorApi::type_and_sizes(const OrtValue* value,
                                        std::vector<std::int64_t>& sizes) const {
  const Released<OrtTensorTypeAndShapeInfo> info(
      get<OrtTensorTypeAndShapeInfo*>(table.GetTensorTypeAndShape, value),
      table.ReleaseTensorTypeAndShapeInfo);
  sizes.resize(get<std::size_t>(table.GetDimensionsCount, info.get()));
  check(table.GetDimensions(info.get(), sizes.data(), sizes.size()));
  return from_native(get<ONNXTensorElementDataType>(table.GetTensorElementType, info.get()));
}

Device OperatorApi::device_of(const OrtValue* value) const {
  const auto* memory = get<const OrtMemoryInfo*>(table.GetTensorMemoryInfo, value);
  OrtMemoryInfoDeviceType kind = OrtMemoryInfoDeviceType_CPU;
  table.MemoryInfoGetDeviceType(memory, &kind);
  const std::string_view name = get<const char*>(table.MemoryInfoGetName, memory);
  // From ONNX Runtime 1.23, pinned memory reports the kind of its device.
  if (kind == OrtMemoryInfoDeviceType_CPU || name.ends_with("Pinned")) return {};
  const int id = get<int>(table.MemoryInfoGetId, memory);
  if (name == "Cuda") return Device::cuda(id);
  return {name, id, kind == OrtMemoryInfoDeviceType_GPU ? Hardware::gpu : Hardware::other, false};
}

std::vector<std::string> OperatorApi::strings_of(const OrtValue* value, std::size_t count) const {
  std::vector<std::string> strings(count);
  for (std::size_t i = 0; i < count; ++i) {
    strings[i].resize(get<std::size_t>(table.GetStringTensorElementLength, value, i));
    check(table.GetStringTensorElement(value, strings[i].size(), i, strings[i].data()));
  }
  return strings;
}

AnyTensor OperatorApi::copy_of(const OrtValue* value) const {
  std::vector<std::int64_t> sizes;
  const ElementType type = type_and_sizes(value, sizes);
  const Shape shape(sizes);
  if (type == ElementType::string) {
    return Tensor<std::string>(shape, strings_of(value, shape.element_count()));
  }
  void* data = get<void*>(table.GetTensorMutableData, const_cast<OrtValue*>(value));
  return AnyView(type, shape, data, device_of(value)).clone();
}

void OperatorApi::log(const OrtLogger* logger, LogLevel level, const std::string& node,
                      const std::string& text) const {
  check(table.Logger_LogMessage(logger, static_cast<OrtLoggingLevel>(level), text.c_str(),
                                ORT_TSTR("operator"), 0, node.c_str()));
}

}  // namespace mortar::detail
