#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include <mortar/export.hpp>

namespace mortar {
namespace detail {

/// Lets a braced shape mix integer types, as `{1, tokens.size()}` does.
struct AxisSize {
  constexpr AxisSize(std::integral auto size) noexcept : value(static_cast<std::int64_t>(size)) {}
  constexpr operator std::int64_t() const noexcept { return value; }

  std::int64_t value;
};

}  // namespace detail

/// The sizes of a tensor's axes. The empty shape is a scalar's. Up to six axes need no heap.
class MORTAR_API Shape {
 public:
  Shape() = default;
  /// Throws for a negative size, or if the element count would overflow.
  Shape(std::span<const std::int64_t> sizes) : rank_(sizes.size()) {
    if (!store_if_small(sizes)) store(sizes);
  }
  /// From integers of any types.
  Shape(std::initializer_list<detail::AxisSize> sizes) : rank_(sizes.size()) {
    if (!store_if_small(std::span(sizes))) store_list(sizes);
  }
  Shape(const std::vector<std::int64_t>& sizes) : Shape(std::span(sizes)) {}
  Shape(const Shape&) = default;
  Shape& operator=(const Shape&) = default;

  std::size_t rank() const noexcept { return rank_; }
  std::size_t element_count() const noexcept { return count_; }

  /// A negative axis counts from the end. Throws if there is no such axis.
  std::int64_t operator[](std::ptrdiff_t axis) const;

  const std::int64_t* begin() const noexcept MORTAR_LIFETIMEBOUND {
    return many_.empty() ? few_.data() : many_.data();
  }
  const std::int64_t* end() const noexcept MORTAR_LIFETIMEBOUND { return begin() + rank_; }

  /// The row-major position of an index. Throws if it is out of range.
  std::size_t offset_of(std::span<const std::int64_t> index) const;

  friend bool operator==(const Shape& a, const Shape& b) noexcept {
    if (a.rank_ != b.rank_) return false;
    for (std::size_t axis = 0; axis < a.rank_; ++axis) {
      if (a.begin()[axis] != b.begin()[axis]) return false;
    }
    return true;
  }

 private:
  /// The usual case, inline: few axes, and numbers too small to overflow.
  template <class Size>
  bool store_if_small(std::span<const Size> sizes) noexcept {
    if (sizes.size() > few_.size()) return false;
    std::uint64_t count = 1;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      few_[axis] = sizes[axis];
      const auto size = static_cast<std::uint64_t>(few_[axis]);
      count *= size;
      if (size == 0 || (size | count) >> 27 != 0) return false;
    }
    count_ = static_cast<std::size_t>(count);
    return true;
  }
  void store(std::span<const std::int64_t> sizes);
  void store_list(std::initializer_list<detail::AxisSize> sizes);

  std::size_t rank_ = 0;
  std::size_t count_ = 1;
  std::array<std::int64_t, 6> few_{};
  std::vector<std::int64_t> many_;
};

/// "[1,3,224,224]"
MORTAR_API std::string to_string(const Shape& shape);

}  // namespace mortar
