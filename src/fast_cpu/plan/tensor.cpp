#include "fast_cpu/plan/tensor.hpp"

#include <cstdlib>
#include <utility>

namespace mortar::fast_cpu {

bool Tensor::is_dense() const {
  Index expected = 1;
  for (Index axis = rank() - 1; axis >= 0; --axis) {
    if (dims[axis] != 1 && strides[axis] != expected) return count() == 0;
    expected *= dims[axis];
  }
  return true;
}

bool Tensor::repeats() const {
  for (Index axis = 0; axis < rank(); ++axis) {
    if (dims[axis] > 1 && strides[axis] == 0) return true;
  }
  return false;
}

Tensor transposed(Tensor tensor, const Dims& order) {
  if (std::ranges::is_sorted(order)) return tensor;
  tensor.dims = permuted(tensor.dims, order);
  tensor.strides = permuted(tensor.strides, order);
  return tensor;
}

Dims memory_order(const Tensor& tensor) {
  Dims order = identity_order(tensor.rank());
  if (tensor.repeats()) return order;
  // An axis of one has no place of its own, but its stride remembers the layout that it came from.
  const auto key = [&](Index axis) {
    return std::tuple(-std::abs(tensor.strides[axis]), tensor.dims[axis] == 1 && axis > 0, axis);
  };
  std::ranges::sort(order, {}, key);
  return order;
}

Dims shared_order(const Tensors& tensors, Index rank) {
  const Tensor* chosen = nullptr;
  const auto merit = [](const Tensor& tensor) {
    return std::pair(tensor.count(), !tensor.is_dense());
  };
  for (const Tensor& tensor : tensors) {
    if (tensor.rank() != rank || tensor.repeats()) continue;
    if (chosen == nullptr || merit(tensor) > merit(*chosen)) chosen = &tensor;
  }
  return chosen != nullptr ? memory_order(*chosen) : identity_order(rank);
}

Tensor sliced(Tensor tensor, Index axis, Index start, Index count, Index step) {
  if (count > 0) tensor.offset += start * tensor.strides[axis];
  if (count > 1) tensor.strides[axis] *= step;
  tensor.dims[axis] = count;
  return tensor;
}

Tensor with_axis_added(Tensor tensor, Index axis) {
  // In front it goes outside all the others, and elsewhere just inside the axis before it.
  Index stride = axis > 0 ? tensor.strides[axis - 1] : 1;
  for (Index other = 0; axis == 0 && other < tensor.rank(); ++other) {
    stride = std::max(stride, std::abs(tensor.strides[other]) * tensor.dims[other]);
  }
  tensor.dims.insert(tensor.dims.begin() + axis, 1);
  tensor.strides.insert(tensor.strides.begin() + axis, stride);
  return tensor;
}

Tensor with_axis_removed(Tensor tensor, Index axis) {
  tensor.dims.erase(tensor.dims.begin() + axis);
  tensor.strides.erase(tensor.strides.begin() + axis);
  return tensor;
}

Tensor with_rank(Tensor tensor, Index rank) {
  while (tensor.rank() < rank) tensor = with_axis_added(std::move(tensor), 0);
  return tensor;
}

Tensor broadcast_to(Tensor tensor, const Dims& dims) {
  if (tensor.dims == dims) return tensor;
  tensor = with_rank(std::move(tensor), std::ssize(dims));
  for (Index axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dims[axis] != dims[axis]) tensor.strides[axis] = 0;
  }
  tensor.dims = dims;
  return tensor;
}

std::optional<Tensor> reshaped_in_place(const Tensor& tensor, const Dims& dims) {
  if (tensor.dims == dims) return tensor;
  Tensor result{tensor.storage,      tensor.type,   dims,
                dense_strides(dims), tensor.offset, tensor.is_exclusive};
  if (tensor.is_dense()) return result;
  // From the inside out, each new axis takes its length from a run of evenly spaced elements.
  Index next = tensor.rank() - 1;
  Index length = 1;
  Index stride = 1;
  for (Index axis = std::ssize(dims) - 1; axis >= 0; --axis) {
    while (length % dims[axis] != 0) {
      for (; tensor.dims[next] == 1; --next) {
      }
      if (length == 1) stride = tensor.strides[next];
      if (tensor.strides[next] != length * stride) return std::nullopt;
      length *= tensor.dims[next--];
    }
    result.strides[axis] = stride;
    stride *= dims[axis];
    length /= dims[axis];
  }
  if (dims[0] == 1) result = with_axis_added(with_axis_removed(std::move(result), 0), 0);
  return result;
}

std::optional<Index> row_pitch(const Tensor& tensor) {
  if (tensor.is_dense()) return row_size(tensor.dims);
  Index pitch = 0;
  for (Index axis = row_axes(tensor.dims) - 1, rows = 1; axis >= 0; rows *= tensor.dims[axis--]) {
    if (tensor.dims[axis] == 1) continue;
    if (rows == 1) pitch = tensor.strides[axis];
    if (tensor.strides[axis] != rows * pitch) return std::nullopt;
  }
  return pitch > 0 ? std::optional(pitch) : std::nullopt;
}

}  // namespace mortar::fast_cpu
