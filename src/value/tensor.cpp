#include <mortar/tensor.hpp>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "support/text.hpp"

namespace mortar {
using detail::fail;
namespace {

/// The number of C++ objects that hold the tensor's elements.
std::size_t storage_length(const TensorBase& tensor) {
  const int width = bit_width(tensor.type());
  return width > 0 && width < 8 ? tensor.byte_size() : tensor.size();
}

AnyTensor allocate(ElementType type, const Shape& shape) {
  const AnyView wanted(type, shape, &shape);
  if (type != ElementType::string && bit_width(type) == 0) {
    fail(ErrorCode::invalid_argument, "a tensor cannot have element type ", static_cast<int>(type));
  }
  try {
    if (type == ElementType::string) {
      const auto strings = std::make_shared<std::vector<std::string>>(shape.element_count());
      return {type, shape, strings->data(), strings};
    }
    // calloc leaves large blocks untouched until they are used, which aligned_alloc would not.
    constexpr std::size_t alignment = 64;
    std::size_t space = wanted.byte_size() + alignment;
    void* data = std::calloc(space, 1);
    if (data == nullptr) throw std::bad_alloc();
    const std::shared_ptr<void> owner(data, std::free);
    return {type, shape, std::align(alignment, wanted.byte_size(), data, space), owner};
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::limit_exceeded, "there is not enough memory for a tensor of ", type, shape);
  }
}

template <class T>
double read(const void* data, std::size_t position) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(data) + position * sizeof(T), sizeof(T));
  return static_cast<double>(value);
}

}  // namespace

TensorBase::TensorBase(ElementType type, const Shape& shape, const void* data, Device device)
    : type_(type), shape_(shape), data_(const_cast<void*>(data)), device_(device) {
  if (data == nullptr && size() > 0) {
    fail(ErrorCode::invalid_argument, "a tensor of ", type, shape, " was given a null pointer");
  }
}

std::size_t TensorBase::byte_size() const noexcept {
  return static_cast<std::size_t>((std::uint64_t{size()} * bit_width(type_) + 7) / 8);
}

std::span<const std::byte> TensorBase::bytes() const {
  if (type_ == ElementType::string) {
    fail(ErrorCode::invalid_argument, "a string tensor has no bytes; read it as std::string");
  }
  host_length(type_);
  return {static_cast<const std::byte*>(data_), byte_size()};
}

void TensorBase::require_type(ElementType expected) const {
  if (type_ != expected) {
    fail(ErrorCode::invalid_argument, "cannot read a tensor of ", type_, shape_, " as ", expected);
  }
}

void TensorBase::require_length(std::size_t length) const {
  if (length != storage_length(*this)) {
    fail(ErrorCode::invalid_argument, "a tensor of ", type_, shape_, " needs ",
         storage_length(*this), " values, got ", length);
  }
}

std::size_t TensorBase::host_length(ElementType expected) const {
  require_type(expected);
  if (!device_.host_accessible()) {
    fail(ErrorCode::invalid_argument, "a tensor of ", type_, shape_, " is on ", device_,
         ", which the host cannot read; copy it with Allocator::download");
  }
  return storage_length(*this);
}

std::size_t TensorBase::part_position(std::span<const std::int64_t> index) const {
  std::size_t position = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    if (axis >= shape_.rank() || index[axis] < 0 || index[axis] >= shape_.begin()[axis]) {
      fail(ErrorCode::invalid_argument, "slice [", detail::join(index, ","), "] is outside shape ",
           shape_);
    }
    position = position * shape_.begin()[axis] + index[axis];
  }
  return position;
}

double TensorBase::number_at(std::size_t position) const {
  host_length(type_);
  if (position >= size()) {
    fail(ErrorCode::invalid_argument, "position ", position, " is outside shape ", shape_);
  }
  switch (type_) {
    case ElementType::float32: return read<float>(data_, position);
    case ElementType::float64: return read<double>(data_, position);
    case ElementType::int8: return read<std::int8_t>(data_, position);
    case ElementType::int16: return read<std::int16_t>(data_, position);
    case ElementType::int32: return read<std::int32_t>(data_, position);
    case ElementType::int64: return read<std::int64_t>(data_, position);
    case ElementType::boolean:
    case ElementType::uint8: return read<std::uint8_t>(data_, position);
    case ElementType::uint16: return read<std::uint16_t>(data_, position);
    case ElementType::uint32: return read<std::uint32_t>(data_, position);
    case ElementType::uint64: return read<std::uint64_t>(data_, position);
    default: break;
  }
  const auto width = static_cast<std::size_t>(bit_width(type_));
  if (width == 0 || width > 16) {
    fail(ErrorCode::invalid_argument, "the elements of a ", type_, " tensor are not real numbers");
  }
  const std::size_t bit = position * width;
  const auto word = static_cast<unsigned>(width == 16 ? read<std::uint16_t>(data_, position)
                                                      : read<std::uint8_t>(data_, bit / 8));
  return detail::decode_small(type_, (word >> (bit % 8)) & ((1U << width) - 1));
}

AnyTensor TensorBase::clone() const {
  host_length(type_);
  AnyTensor copy(type_, shape_);
  if (type_ == ElementType::string) {
    std::ranges::copy(view<std::string>().data(), static_cast<std::string*>(copy.raw_data()));
  } else {
    std::ranges::copy(bytes(), copy.bytes().begin());
  }
  return copy;
}

AnyTensor::AnyTensor(ElementType type, const Shape& shape) : AnyTensor(allocate(type, shape)) {}

AnyTensor AnyTensor::reshaped(const Shape& shape) const {
  if (shape.element_count() != size()) {
    fail(ErrorCode::invalid_argument, "cannot reshape ", type(), this->shape(), " to ", shape);
  }
  return {type(), shape, writable_data(), owner_, device()};
}

std::string describe(const TensorBase& tensor) {
  std::string text = detail::concat(tensor.type(), tensor.shape());
  if (tensor.device() != Device::cpu()) text += detail::concat(" on ", tensor.device());
  return text;
}

}  // namespace mortar
