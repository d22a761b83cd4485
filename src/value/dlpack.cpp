#include <mortar/dlpack.hpp>

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "support/text.hpp"
#include "value/hip_device.hpp"

namespace mortar {
using detail::fail;
namespace {

struct TypeCode {
  ElementType type;
  std::uint8_t code;
};

// Codes from 6 on are those of DLPack 0.8 and 1.1, which older headers do not name.
constexpr std::array<TypeCode, 20> type_codes{{
    {ElementType::int8, kDLInt},
    {ElementType::int16, kDLInt},
    {ElementType::int32, kDLInt},
    {ElementType::int64, kDLInt},
    {ElementType::uint8, kDLUInt},
    {ElementType::uint16, kDLUInt},
    {ElementType::uint32, kDLUInt},
    {ElementType::uint64, kDLUInt},
    {ElementType::float16, kDLFloat},
    {ElementType::float32, kDLFloat},
    {ElementType::float64, kDLFloat},
    {ElementType::bfloat16, kDLBfloat},
    {ElementType::complex64, kDLComplex},
    {ElementType::complex128, kDLComplex},
    {ElementType::boolean, 6},
    {ElementType::float8_e4m3fn, 10},
    {ElementType::float8_e4m3fnuz, 11},
    {ElementType::float8_e5m2, 12},
    {ElementType::float8_e5m2fnuz, 13},
    {ElementType::float8_e8m0, 14},
}};

DLDevice export_device(Device device) {
  if (device.name() == "Cuda") return {kDLCUDA, device.id()};
  if (device.name() == "CudaPinned") return {kDLCUDAHost, 0};
  if (device.name() == "Hip") return {kDLROCM, device.id()};
  if (device.host_accessible()) return {kDLCPU, 0};
  fail(ErrorCode::unsupported, "DLPack cannot describe memory on ", device);
}

Device import_device(DLDevice device) {
  switch (device.device_type) {
    case kDLCPU:
    case kDLROCMHost: return Device::cpu();
    case kDLCUDAHost: return Device::cuda_pinned(device.device_id);
    case kDLCUDA: return Device::cuda(device.device_id);
    case kDLROCM: return detail::hip_device(device.device_id);
    default:
      fail(ErrorCode::unsupported, "DLPack device type ", static_cast<int>(device.device_type),
           " is not supported");
  }
}

ElementType import_type(DLDataType type) {
  for (const TypeCode& entry : type_codes) {
    if (entry.code == type.code && bit_width(entry.type) == type.bits && type.lanes == 1) {
      return entry.type;
    }
  }
  fail(ErrorCode::unsupported, "DLPack type code ", type.code, " with ", type.bits, " bits and ",
       type.lanes, " lanes is not supported");
}

bool is_contiguous(const DLTensor& tensor) {
  std::int64_t expected = 1;
  for (int axis = tensor.ndim - 1; tensor.strides != nullptr && axis >= 0; --axis) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != expected) return false;
    expected *= tensor.shape[axis];
  }
  return true;
}

std::byte* gather(const DLTensor& tensor, int axis, const std::byte* from, std::byte* to) {
  const std::int64_t width = tensor.dtype.bits / 8;
  if (axis == tensor.ndim) return std::copy_n(from, width, to);
  for (std::int64_t i = 0; i < tensor.shape[axis]; ++i) {
    to = gather(tensor, axis + 1, from + i * tensor.strides[axis] * width, to);
  }
  return to;
}

struct Exported {
  AnyTensor tensor;
  std::vector<std::int64_t> strides;
  DLManagedTensor managed{.dl_tensor = {.device = {kDLCPU, 0}}};
};

}  // namespace

DLManagedTensor* to_dlpack(const AnyTensor& tensor) {
  const auto entry = std::ranges::find(type_codes, tensor.type(), &TypeCode::type);
  if (entry == type_codes.end()) {
    fail(ErrorCode::unsupported, "DLPack cannot carry a tensor of ", describe(tensor));
  }
  auto exported = std::make_unique<Exported>();
  exported->tensor = tensor;
  const Shape& shape = exported->tensor.shape();
  exported->strides.assign(shape.rank(), 1);
  for (std::size_t axis = shape.rank(); axis > 1; --axis) {
    exported->strides[axis - 2] = exported->strides[axis - 1] * shape.begin()[axis - 1];
  }
  exported->managed.dl_tensor = {
      .data = exported->tensor.raw_data(),
      .device = export_device(tensor.device()),
      .ndim = static_cast<int>(shape.rank()),
      .dtype = {entry->code, static_cast<std::uint8_t>(bit_width(tensor.type())), 1},
      .shape = const_cast<std::int64_t*>(shape.begin()),
      .strides = exported->strides.data(),
      .byte_offset = 0,
  };
  exported->managed.manager_ctx = exported.get();
  exported->managed.deleter = [](DLManagedTensor* self) {
    delete static_cast<Exported*>(self->manager_ctx);
  };
  return &exported.release()->managed;
}

AnyTensor from_dlpack(DLManagedTensor* tensor) {
  if (tensor == nullptr) fail(ErrorCode::invalid_argument, "the DLPack tensor is null");
  const std::shared_ptr<DLManagedTensor> owner(tensor, [](DLManagedTensor* self) {
    if (self->deleter != nullptr) self->deleter(self);
  });
  const DLTensor& source = tensor->dl_tensor;
  if (source.ndim < 0) fail(ErrorCode::invalid_argument, "the DLPack tensor has a negative rank");
  const ElementType type = import_type(source.dtype);
  const Device device = import_device(source.device);
  const Shape shape(
      std::span<const std::int64_t>(source.shape, static_cast<std::size_t>(source.ndim)));
  std::byte* data = static_cast<std::byte*>(source.data) + source.byte_offset;
  if (shape.element_count() == 0 || is_contiguous(source))
    return {type, shape, data, owner, device};

  if (!device.host_accessible()) {
    fail(ErrorCode::unsupported, "a strided DLPack tensor on ", device, " must be made contiguous");
  }
  AnyTensor copy(type, shape);
  gather(source, 0, data, copy.bytes().data());
  return copy;
}

}  // namespace mortar
