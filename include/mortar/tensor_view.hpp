#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <span>
#include <string>
#include <type_traits>

#include <mortar/device.hpp>
#include <mortar/element_type.hpp>
#include <mortar/shape.hpp>

namespace mortar {
namespace detail {
struct KernelArguments;

/// A tensor as a runtime describes it. A view of one is built in place, with no check.
struct RawTensor {
  ElementType type = ElementType::undefined;
  const std::int64_t* sizes = nullptr;
  std::size_t rank = 0;
  void* data = nullptr;
  Device device;
};
}  // namespace detail

class AnyTensor;
template <Element T>
class KernelOutput;
template <Element T>
class TensorView;

/// What all tensors have, owned or borrowed, typed or not. Take `const TensorBase&` to accept any
/// of them. Elements are contiguous and row-major. Reading a device's memory throws.
class MORTAR_API TensorBase {
 public:
  ElementType type() const noexcept { return type_; }
  const Shape& shape() const noexcept MORTAR_LIFETIMEBOUND { return shape_; }
  std::size_t size() const noexcept { return shape_.element_count(); }
  Device device() const noexcept { return device_; }

  /// Zero for strings.
  std::size_t byte_size() const noexcept;
  /// Throws for strings.
  std::span<const std::byte> bytes() const;
  /// Unchecked: it may point into a device's memory.
  const void* raw_data() const noexcept { return data_; }

  template <Element T>
  bool is() const noexcept {
    return type_ == element_type_of<T>;
  }

  /// Throws unless the elements are of type T.
  template <Element T>
  TensorView<const T> view() const {
    require_type(element_type_of<T>);
    return {shape_, static_cast<const T*>(data_), device_};
  }

  /// The element at a row-major position, of any real type, as a double.
  double number_at(std::size_t position) const;

  /// A copy with memory of its own.
  AnyTensor clone() const;

 protected:
  TensorBase(ElementType type, const Shape& shape, const void* data, Device device);
  explicit TensorBase(const detail::RawTensor& raw)
      : type_(raw.type),
        shape_(std::span(raw.sizes, raw.rank)),
        data_(raw.data),
        device_(raw.device) {}
  TensorBase(const TensorBase&) = default;
  TensorBase& operator=(const TensorBase&) = default;
  ~TensorBase() = default;

  void require_type(ElementType expected) const;
  /// Throws unless a buffer of `length` C++ objects is what the shape needs.
  void require_length(std::size_t length) const;
  /// The number of C++ objects, after checking that the host may use them as `expected`.
  std::size_t host_length(ElementType expected) const;
  void* writable_data() const noexcept { return data_; }

  template <class T>
  std::span<T> elements() const {
    constexpr bool packed = requires { T::lanes; };
    const bool plain = !packed && type_ == element_type_of<T> && device_ == Device::cpu();
    return {static_cast<T*>(data_), plain ? size() : host_length(element_type_of<T>)};
  }

  template <class T, class... Index>
  T& element(Index... index) const {
    static_assert(!requires { T::lanes; }, "packed elements are reached through data()");
    const std::array<std::int64_t, sizeof...(Index)> at{static_cast<std::int64_t>(index)...};
    return elements<T>()[shape_.offset_of(at)];
  }

  template <class T, class... Index>
  TensorView<T> part(Index... index) const {
    static_assert(!requires { T::lanes; }, "packed elements are reached through data()");
    const std::array<std::int64_t, sizeof...(Index)> at{static_cast<std::int64_t>(index)...};
    const std::size_t position = part_position(at);
    const Shape rest(std::span(shape_.begin() + at.size(), shape_.end()));
    return {rest, elements<T>().data() + position * rest.element_count(), device_};
  }

 private:
  /// The row-major position of an index among the first axes. Throws if it is out of range.
  std::size_t part_position(std::span<const std::int64_t> index) const;

  ElementType type_;
  Shape shape_;
  void* data_;
  Device device_;
};

/// Borrowed, read-only elements of any type. The memory must outlive the view.
class AnyView : public TensorBase {
 public:
  AnyView(const TensorBase& tensor) : TensorBase(tensor) {}
  /// Strings are an array of std::string.
  AnyView(ElementType type, const Shape& shape, const void* data MORTAR_LIFETIMEBOUND,
          Device device = {})
      : TensorBase(type, shape, data, device) {}

 private:
  friend struct detail::KernelArguments;
  explicit AnyView(const detail::RawTensor& raw) : TensorBase(raw) {}
};

/// Borrowed, writable elements of any type.
class AnyMutableView : public TensorBase {
 public:
  AnyMutableView(ElementType type, const Shape& shape, void* data MORTAR_LIFETIMEBOUND,
                 Device device = {})
      : TensorBase(type, shape, data, device) {}
  AnyMutableView(AnyTensor& tensor MORTAR_LIFETIMEBOUND);
  template <Element T>
    requires(!std::is_const_v<T>)
  AnyMutableView(const TensorView<T>& view) : TensorBase(view) {}

  void* raw_data() const noexcept { return writable_data(); }

  template <Element T>
  TensorView<T> view() const {
    require_type(element_type_of<T>);
    return {shape(), static_cast<T*>(writable_data()), device()};
  }
};

/// Borrowed elements of a known type: `TensorView<const float>` reads, `TensorView<float>` writes.
template <Element T>
class TensorView : public TensorBase {
 public:
  /// Throws unless `data` has as many elements as `shape`.
  TensorView(const Shape& shape, std::span<T> data MORTAR_LIFETIMEBOUND)
      : TensorBase(element_type_of<T>, shape, data.data(), {}) {
    require_length(data.size());
  }
  /// Over a raw pointer, such as one from cudaMalloc.
  TensorView(const Shape& shape, T* data MORTAR_LIFETIMEBOUND, Device device)
      : TensorBase(element_type_of<T>, shape, data, device) {}
  template <Element U>
    requires std::same_as<const U, T>
  TensorView(const TensorView<U>& other) : TensorBase(other) {}

  std::span<T> data() const { return elements<T>(); }

  /// One index for each axis, checked.
  T& operator()(std::integral auto... index) const { return element<T>(index...); }
  /// The part at these indices of the first axes.
  TensorView slice(std::integral auto... index) const { return part<T>(index...); }

 private:
  friend struct detail::KernelArguments;
  template <Element>
  friend class KernelOutput;
  explicit TensorView(const detail::RawTensor& raw) : TensorBase(raw) {}
};

/// "float32[1,3,224,224]"
MORTAR_API std::string describe(const TensorBase& tensor);
/// The description and the elements, with the middle of long axes left out.
MORTAR_API std::string to_string(const TensorBase& tensor);
MORTAR_API std::ostream& operator<<(std::ostream& stream, const TensorBase& tensor);
MORTAR_API std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace mortar
