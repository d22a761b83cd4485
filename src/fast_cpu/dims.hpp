#pragma once

#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "fast_cpu/basics.hpp"

namespace mortar::fast_cpu {

using Dims = std::vector<Index>;

/// The shapes of a run do not fit the model.
class ShapeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

inline Index product(const Dims& dims, Index first, Index last) {
  return std::accumulate(dims.begin() + first, dims.begin() + last, Index{1}, std::multiplies<>());
}

inline Index element_count(const Dims& dims) { return product(dims, 0, std::ssize(dims)); }

/// The distance between neighbours along each axis of a row-major tensor.
Dims dense_strides(const Dims& dims);

/// `dims` with ones in front, up to `rank` axes.
Dims with_rank(Dims dims, Index rank);

/// The shape that both broadcast to.
Dims broadcast(const Dims& left, const Dims& right);

/// Counts a negative axis from the end. Throws ShapeError if there is no such axis.
Index axis_in(Index axis, Index rank);
/// The same for several, none of which may be repeated.
Dims axes_in(Dims axes, Index rank);

/// Throws ShapeError if no memory could hold a tensor of this shape.
void check_size(const Dims& dims);

/// Element `i` of the result is `values[order[i]]`.
Dims permuted(const Dims& values, const Dims& order);
Dims inverse_order(const Dims& order);
Dims identity_order(Index rank);

std::string to_string(const Dims& dims);

}  // namespace mortar::fast_cpu
