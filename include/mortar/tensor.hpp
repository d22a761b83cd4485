#pragma once

#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include <mortar/tensor_view.hpp>

namespace mortar {
namespace detail {
enum class NoAxis {};
}  // namespace detail

template <Element T>
class Tensor;

/// A tensor of any element type that owns its memory. Copies share that memory, as copies of a
/// std::shared_ptr do; `clone()` makes a separate one.
class MORTAR_API AnyTensor : public TensorBase {
 public:
  /// An empty float32 tensor of shape [0].
  AnyTensor() : TensorBase(ElementType::float32, {0}, nullptr, {}) {}
  /// Zeros or empty strings, aligned to 64 bytes.
  AnyTensor(ElementType type, const Shape& shape);
  /// Adopts `data`, which stays valid while `owner` lives.
  AnyTensor(ElementType type, const Shape& shape, void* data, std::shared_ptr<const void> owner,
            Device device = {})
      : TensorBase(type, shape, data, device), owner_(std::move(owner)) {}

  AnyTensor(const AnyTensor&) = default;
  AnyTensor& operator=(const AnyTensor&) = default;

  using TensorBase::bytes;
  using TensorBase::raw_data;
  std::span<std::byte> bytes() { return {static_cast<std::byte*>(raw_data()), cbytes().size()}; }
  void* raw_data() noexcept { return writable_data(); }

  /// The same memory with its type known. Throws unless the elements are of type T.
  template <Element T>
  Tensor<T> as() const {
    require_type(element_type_of<T>);
    return Tensor<T>(*this);
  }

  /// The same memory under another shape with as many elements.
  AnyTensor reshaped(const Shape& shape) const;

 private:
  std::span<const std::byte> cbytes() const { return bytes(); }

  std::shared_ptr<const void> owner_;
};

inline AnyMutableView::AnyMutableView(AnyTensor& tensor) : TensorBase(tensor) {}

/// An owning tensor whose element type is known.
template <Element T>
class Tensor : public AnyTensor {
 public:
  Tensor() : Tensor(Shape{0}) {}
  /// Zeros or empty strings.
  explicit Tensor(const Shape& shape) : AnyTensor(element_type_of<T>, shape) {}
  /// `Tensor({})`, a scalar. It takes no numbers, so that `Tensor{1, 2}` does not compile.
  explicit Tensor(std::initializer_list<detail::NoAxis> /*shape*/) : Tensor(Shape()) {}
  /// Token ids would be taken for a shape. Write `Tensor{Shape(sizes)}` or `Tensor(shape, values)`.
  template <std::same_as<std::vector<T>> Vector>
  explicit Tensor(const Vector&) = delete;
  /// Adopts the vector without a copy. Throws unless it has as many elements as `shape`.
  Tensor(const Shape& shape, std::vector<T> values) : AnyTensor(adopt(shape, std::move(values))) {}
  Tensor(const Shape& shape, std::initializer_list<T> values)
      : Tensor(shape, std::vector<T>(values)) {}
  /// Adopts a buffer. `deleter(data)` is called when the last copy of the tensor is gone.
  template <std::invocable<T*> Deleter>
  Tensor(const Shape& shape, T* data, Deleter deleter, Device device = {})
      : AnyTensor(element_type_of<T>, shape, data, std::shared_ptr<T>(data, std::move(deleter)),
                  device) {}

  static Tensor scalar(T value) { return Tensor(Shape(), {std::move(value)}); }

  std::span<T> data() & MORTAR_LIFETIMEBOUND { return elements<T>(); }
  std::span<const T> data() const& MORTAR_LIFETIMEBOUND { return elements<const T>(); }

  /// One index for each axis, checked.
  T& operator()(std::integral auto... index) { return element<T>(index...); }
  const T& operator()(std::integral auto... index) const { return element<const T>(index...); }

  /// A view of the part at these indices of the first axes: `batch.slice(2)` is the third image.
  TensorView<T> slice(std::integral auto... index) & MORTAR_LIFETIMEBOUND {
    return part<T>(index...);
  }
  TensorView<const T> slice(std::integral auto... index) const& MORTAR_LIFETIMEBOUND {
    return part<const T>(index...);
  }

  TensorView<T> view() & MORTAR_LIFETIMEBOUND { return AnyMutableView(*this).view<T>(); }
  TensorView<const T> view() const& MORTAR_LIFETIMEBOUND { return TensorBase::view<T>(); }

  // A temporary often shares the memory of a tensor that lives on, as in
  // `outputs[0].as<float>().data()`, so what it lends is not bound to its own life.
  std::span<T> data() && { return elements<T>(); }
  TensorView<T> slice(std::integral auto... index) && { return part<T>(index...); }
  TensorView<T> view() && { return view(); }

  Tensor reshaped(const Shape& shape) const { return Tensor(AnyTensor::reshaped(shape)); }
  Tensor clone() const { return Tensor(TensorBase::clone()); }

 private:
  friend class AnyTensor;
  explicit Tensor(const AnyTensor& checked) : AnyTensor(checked) {}

  static AnyTensor adopt(const Shape& shape, std::vector<T> values) {
    if constexpr (std::is_same_v<T, bool>) {  // std::vector<bool> holds bits
      const auto flags = adopt_bytes(shape, {values.begin(), values.end()});
      return {ElementType::boolean, shape, flags->data(), flags};
    } else {
      const auto kept = std::make_shared<std::vector<T>>(std::move(values));
      return {element_type_of<T>, shape, TensorView<T>(shape, *kept).data().data(), kept};
    }
  }

  static auto adopt_bytes(const Shape& shape, std::vector<std::uint8_t> values) {
    [[maybe_unused]] const TensorView<std::uint8_t> length_check(shape, values);
    return std::make_shared<std::vector<std::uint8_t>>(std::move(values));
  }
};

}  // namespace mortar
