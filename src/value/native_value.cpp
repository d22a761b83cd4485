#include "value/native_value.hpp"

#include <algorithm>

#include "support/text.hpp"
#include "value/native_memory.hpp"

namespace mortar::detail {
namespace {

constexpr int api_with_shape_queries = 24;

Owned<OrtValue> copy_strings(const Environment& env, const TensorBase& tensor) {
  const OrtApi& api = env.api;
  auto value = env.make(api.ReleaseValue, api.CreateTensorAsOrtValue, env.default_allocator(),
                        tensor.shape().begin(), tensor.shape().rank(), to_native(tensor.type()));
  std::size_t index = 0;
  // The plain fill call would stop each string at its first NUL.
  for (const std::string& text : tensor.view<std::string>().data()) {
    std::ranges::copy(text, env.get<char*>(api.GetResizedStringTensorElementBuffer, value.get(),
                                           index++, text.size()));
  }
  return value;
}

AnyTensor read_strings(const Environment& env, const OrtValue* value, const Shape& shape) {
  Tensor<std::string> tensor(shape);
  std::size_t index = 0;
  for (std::string& text : tensor.data()) {
    text.resize(env.get<std::size_t>(env.api.GetStringTensorElementLength, value, index));
    env.check(env.api.GetStringTensorElement(value, text.size(), index++, text.data()));
  }
  return tensor;
}

std::vector<std::int64_t> read_sizes(const Environment& env,
                                     const OrtTensorTypeAndShapeInfo* info) {
  std::vector<std::int64_t> sizes(env.get<std::size_t>(env.api.GetDimensionsCount, info));
  env.check(env.api.GetDimensions(info, sizes.data(), sizes.size()));
  return sizes;
}

Shape read_shape(const Environment& env, const OrtValue* value, ONNXTensorElementDataType& type) {
  const OrtApi& api = env.api;
  if (env.identity.api_version >= api_with_shape_queries) {
    const std::int64_t* sizes = nullptr;
    const auto rank =
        env.get<std::size_t>(api.GetTensorElementTypeAndShapeDataReference, value, &type, &sizes);
    return std::span(sizes, rank);
  }
  const auto info = env.make(api.ReleaseTensorTypeAndShapeInfo, api.GetTensorTypeAndShape, value);
  env.check(api.GetTensorElementType(info.get(), &type));
  return read_sizes(env, info.get());
}

ValueType read_tensor_type(const Environment& env, const OrtTensorTypeAndShapeInfo* info) {
  const OrtApi& api = env.api;
  ValueType type{
      .element = from_native(env.get<ONNXTensorElementDataType>(api.GetTensorElementType, info))};
  const std::vector<std::int64_t> sizes = read_sizes(env, info);
  // Older runtimes describe a scalar and an unknown rank alike.
  const bool can_tell = env.identity.api_version >= api_with_shape_queries;
  if (sizes.empty() && !(can_tell && api.TensorTypeAndShape_HasShape(info))) return type;

  std::vector<const char*> symbols(sizes.size());
  env.succeeded(api.GetSymbolicDimensions(info, symbols.data(), symbols.size()));
  type.shape.emplace();
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    type.shape->push_back(sizes[axis] >= 0 ? Dimension(sizes[axis])
                                           : Dimension(symbols[axis] ? symbols[axis] : ""));
  }
  return type;
}

}  // namespace

Owned<OrtValue> to_native(const Environment& env, const TensorBase& tensor) {
  if (tensor.type() == ElementType::string) return copy_strings(env, tensor);
  // Some runtimes refuse a null pointer even for no elements.
  alignas(64) static constinit std::byte nothing{};
  void* data = tensor.raw_data() != nullptr ? const_cast<void*>(tensor.raw_data()) : &nothing;
  return env.make(env.api.ReleaseValue, env.api.CreateTensorWithDataAsOrtValue,
                  memory_info_of(env, tensor.device()), data, tensor.byte_size(),
                  tensor.shape().begin(), tensor.shape().rank(), to_native(tensor.type()));
}

Owned<OrtValue> to_native(const Environment& env, const Value& value) {
  if (value.kind() == ValueKind::tensor) return to_native(env, value.tensor());
  const bool is_map = value.kind() == ValueKind::map;
  std::vector<Owned<OrtValue>> parts;
  if (is_map) {
    parts.push_back(to_native(env, value.keys()));
    parts.push_back(to_native(env, value.values()));
  } else {
    for (const Value& item : value.items()) parts.push_back(to_native(env, item));
  }
  std::vector<const OrtValue*> handles;
  handles.reserve(parts.size());
  for (const auto& part : parts) handles.push_back(part.get());
  return env.make(env.api.ReleaseValue, env.api.CreateValue, handles.data(), handles.size(),
                  is_map ? ONNX_TYPE_MAP : ONNX_TYPE_SEQUENCE);
}

AnyTensor adopt_tensor(const Environment& env, Owned<OrtValue> value, Device device,
                       const std::shared_ptr<const void>& keep_alive) {
  ONNXTensorElementDataType type{};
  const Shape shape = read_shape(env, value.get(), type);
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) return read_strings(env, value.get(), shape);

  struct Holder {
    std::shared_ptr<const void> keep_alive;
    Owned<OrtValue> value;
  };
  void* data = env.get<void*>(env.api.GetTensorMutableData, value.get());
  return {from_native(type), shape, data,
          std::make_shared<Holder>(Holder{keep_alive, std::move(value)}), device};
}

Value from_native(const Environment& env, Owned<OrtValue> value,
                  const std::shared_ptr<const void>& keep_alive, Device expected) {
  const OrtApi& api = env.api;
  if (value == nullptr || env.get<int>(api.HasValue, value.get()) == 0) return {};
  const auto part = [&](std::size_t index) {
    return from_native(env,
                       env.make(api.ReleaseValue, api.GetValue, value.get(),
                                static_cast<int>(index), env.default_allocator()),
                       nullptr);
  };
  switch (env.get<ONNXType>(api.GetValueType, value.get())) {
    case ONNX_TYPE_TENSOR: {
      const Device device =
          device_of(env, env.get<const OrtMemoryInfo*>(api.GetTensorMemoryInfo, value.get()));
      return adopt_tensor(env, std::move(value),
                          device.name() == expected.name() ? expected : device, keep_alive);
    }
    case ONNX_TYPE_MAP: return Value::map(part(0).tensor(), part(1).tensor());
    case ONNX_TYPE_SEQUENCE: {
      std::vector<Value> items(env.get<std::size_t>(api.GetValueCount, value.get()));
      for (std::size_t i = 0; i < items.size(); ++i) items[i] = part(i);
      return Value::sequence(std::move(items));
    }
    default: fail(ErrorCode::unsupported, "sparse and opaque values are not supported");
  }
}

std::vector<Owned<OrtValue>> bound_outputs(const Environment& env, const OrtIoBinding* binding) {
  OrtAllocator* allocator = env.default_allocator();
  OrtValue** array = nullptr;
  const auto count = env.get<std::size_t>(env.api.GetBoundOutputValues, binding, allocator, &array);
  std::vector<Owned<OrtValue>> values;
  for (OrtValue* value : std::span(array, count))
    values.emplace_back(value, Releaser<OrtValue>{env.api.ReleaseValue});
  allocator->Free(allocator, array);
  return values;
}

ValueType read_type(const Environment& env, const OrtTypeInfo* info) {
  const OrtApi& api = env.api;
  const auto contained = [&](auto function, auto* parent) {
    return read_type(env, env.make(api.ReleaseTypeInfo, function, parent).get());
  };
  switch (env.get<ONNXType>(api.GetOnnxTypeFromTypeInfo, info)) {
    case ONNX_TYPE_TENSOR:
      return read_tensor_type(
          env, env.get<const OrtTensorTypeAndShapeInfo*>(api.CastTypeInfoToTensorInfo, info));
    case ONNX_TYPE_SEQUENCE: {
      const auto* sequence =
          env.get<const OrtSequenceTypeInfo*>(api.CastTypeInfoToSequenceTypeInfo, info);
      return {.kind = ValueKind::sequence,
              .contained = {contained(api.GetSequenceElementType, sequence)}};
    }
    case ONNX_TYPE_MAP: {
      const auto* map = env.get<const OrtMapTypeInfo*>(api.CastTypeInfoToMapTypeInfo, info);
      ValueType values = contained(api.GetMapValueType, map);
      values.shape.reset();
      return {.kind = ValueKind::map,
              .element = from_native(env.get<ONNXTensorElementDataType>(api.GetMapKeyType, map)),
              .contained = {values}};
    }
    case ONNX_TYPE_OPTIONAL: {
      ValueType type =
          contained(api.GetOptionalContainedTypeInfo,
                    env.get<const OrtOptionalTypeInfo*>(api.CastTypeInfoToOptionalTypeInfo, info));
      type.optional = true;
      return type;
    }
    default: return {.kind = ValueKind::none};
  }
}

}  // namespace mortar::detail
