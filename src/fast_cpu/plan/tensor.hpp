#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "fast_cpu/dims.hpp"
#include "fast_cpu/types.hpp"

namespace mortar::fast_cpu {

/// A value while a run is planned: a strided view of some storage. Transposing, slicing and
/// broadcasting only make another view, and an image is channels-last by its strides alone.
struct Tensor {
  Index storage = unknown;
  Type type = Type::other;
  Dims dims;
  Dims strides;  ///< in elements, as is the offset
  Index offset = 0;
  /// Nothing but the node that is being planned reads the storage.
  bool is_exclusive = false;

  bool exists() const { return storage != unknown; }
  Index rank() const { return std::ssize(dims); }
  Index count() const { return element_count(dims); }
  /// Row-major, with no gaps.
  bool is_dense() const;
  /// Whether it reads some element more than once.
  bool repeats() const;
};

using Tensors = std::vector<Tensor>;

/// Axis `i` of the result is axis `order[i]` of the tensor.
Tensor transposed(Tensor tensor, const Dims& order);

/// The axes as they lie in memory, outermost first.
Dims memory_order(const Tensor& tensor);

/// The memory order that suits a result made from these: that of a largest one, and if they
/// disagree, one that is not row-major, since some operator has asked for that.
Dims shared_order(const Tensors& tensors, Index rank);

/// `count` elements along the axis, `step` apart.
Tensor sliced(Tensor tensor, Index axis, Index start, Index count, Index step = 1);

Tensor with_axis_added(Tensor tensor, Index axis);
/// Keeps the first element along it.
Tensor with_axis_removed(Tensor tensor, Index axis);
/// With axes of one in front, up to `rank`.
Tensor with_rank(Tensor tensor, Index rank);

/// `dims` is what the tensor's own shape broadcasts to.
Tensor broadcast_to(Tensor tensor, const Dims& dims);

/// The same elements in another shape, if strides can say that.
std::optional<Tensor> reshaped_in_place(const Tensor& tensor, const Dims& dims);

/// Work is divided by rows. A tensor's rows are numbered by its first two axes, or by fewer if that
/// leaves no axis to run along a row. So a channels-last image has its usual rows, a sequence has
/// one for each position, and the members of a batch follow each other.
inline Index row_axes(const Dims& dims) { return std::clamp<Index>(std::ssize(dims) - 1, 0, 2); }
inline Index row_count(const Dims& dims) { return product(dims, 0, row_axes(dims)); }
inline Index row_size(const Dims& dims) { return product(dims, row_axes(dims), std::ssize(dims)); }

/// The elements from each row to the next, if that is one positive number.
std::optional<Index> row_pitch(const Tensor& tensor);

}  // namespace mortar::fast_cpu
