#include "fast_cpu/dims.hpp"

#include <algorithm>

namespace mortar::fast_cpu {

Dims dense_strides(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (Index axis = std::ssize(dims) - 2; axis >= 0; --axis) {
    strides[axis] = strides[axis + 1] * std::max<Index>(dims[axis + 1], 1);
  }
  return strides;
}

Dims with_rank(Dims dims, Index rank) {
  if (rank > std::ssize(dims)) dims.insert(dims.begin(), rank - std::ssize(dims), 1);
  return dims;
}

Dims broadcast(const Dims& left, const Dims& right) {
  Dims result = with_rank(left, std::ssize(right));
  const Index skipped = std::ssize(result) - std::ssize(right);
  for (Index axis = 0; axis < std::ssize(right); ++axis) {
    Index& size = result[skipped + axis];
    if (size == 1) {
      size = right[axis];
    } else if (right[axis] != 1 && right[axis] != size) {
      throw ShapeError("cannot broadcast " + to_string(left) + " with " + to_string(right));
    }
  }
  return result;
}

Index axis_in(Index axis, Index rank) {
  if (!Range{-rank, rank}.contains(axis)) {
    throw ShapeError("there is no axis " + std::to_string(axis) + " among " + std::to_string(rank));
  }
  return axis < 0 ? axis + rank : axis;
}

Dims axes_in(Dims axes, Index rank) {
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    *axis = axis_in(*axis, rank);
    if (std::find(axes.begin(), axis, *axis) != axis) {
      throw ShapeError("axis " + std::to_string(*axis) + " is named twice");
    }
  }
  return axes;
}

void check_size(const Dims& dims) {
  constexpr double most_elements = 1e14;
  double size = 1;
  for (const Index length : dims) {
    if (length < 0) throw ShapeError("the shape " + to_string(dims) + " has a negative size");
    size *= std::max<Index>(length, 1);
  }
  if (size > most_elements) {
    throw ShapeError("a result of shape " + to_string(dims) + " is too large");
  }
}

Dims permuted(const Dims& values, const Dims& order) {
  Dims result(order.size());
  std::ranges::transform(order, result.begin(), [&](Index axis) { return values[axis]; });
  return result;
}

Dims inverse_order(const Dims& order) {
  Dims inverse(order.size());
  for (Index axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

Dims identity_order(Index rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::string to_string(const Dims& dims) {
  std::string text = "[";
  for (const Index size : dims) {
    if (text.size() > 1) text += ',';
    text += std::to_string(size);
  }
  return text + ']';
}

}  // namespace mortar::fast_cpu
