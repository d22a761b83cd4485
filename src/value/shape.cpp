#include <mortar/shape.hpp>

#include <algorithm>
#include <limits>

#include "support/text.hpp"

namespace mortar {
using detail::fail;
using detail::join;

void Shape::store(std::span<const std::int64_t> sizes) {
  // Leaves room to count the bits of the widest element without overflow.
  constexpr std::uint64_t most_elements =
      std::min<std::uint64_t>(std::uint64_t{1} << 56, std::numeric_limits<std::size_t>::max() / 32);
  std::uint64_t count = 1;
  bool empty = false;
  for (const std::int64_t size : sizes) {
    if (size < 0) {
      fail(ErrorCode::invalid_argument, "shape [", join(sizes, ","),
           "] has a negative size; a model's dynamic axes need their real sizes");
    }
    empty = empty || size == 0;
    const auto factor = static_cast<std::uint64_t>(std::max<std::int64_t>(size, 1));
    if (factor > most_elements / count) {
      fail(ErrorCode::limit_exceeded, "shape [", join(sizes, ","),
           "] is too large: its size overflows the limit of ", most_elements, " elements");
    }
    count *= factor;
  }
  count_ = empty ? 0 : static_cast<std::size_t>(count);
  if (rank_ <= few_.size()) {
    std::ranges::copy(sizes, few_.begin());
  } else {
    many_.assign(sizes.begin(), sizes.end());
  }
}

void Shape::store_list(std::initializer_list<detail::AxisSize> sizes) {
  store(std::vector<std::int64_t>(sizes.begin(), sizes.end()));
}

std::int64_t Shape::operator[](std::ptrdiff_t axis) const {
  const auto rank = static_cast<std::ptrdiff_t>(rank_);
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::invalid_argument, "shape ", *this, " has no axis ", axis);
  }
  return begin()[axis < 0 ? axis + rank : axis];
}

std::size_t Shape::offset_of(std::span<const std::int64_t> index) const {
  bool inside = index.size() == rank_;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; inside && axis < rank_; ++axis) {
    inside = index[axis] >= 0 && index[axis] < begin()[axis];
    if (inside) offset = offset * begin()[axis] + index[axis];
  }
  if (!inside) {
    fail(ErrorCode::invalid_argument, "index [", join(index, ","), "] is outside shape ", *this);
  }
  return static_cast<std::size_t>(offset);
}

std::string to_string(const Shape& shape) { return detail::concat('[', join(shape, ","), ']'); }

}  // namespace mortar
