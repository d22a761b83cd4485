#pragma once

#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

/// A float tensor stored densely with some of its axes side by side, so that it is a stack of
/// matrices whose columns run along those axes. It keeps its layout if that allows.
struct Columns {
  /// The axes are not negative. With `innermost`, the matrices have a single column.
  Columns(Planner& planner, const Tensor& input, const Dims& axes, bool innermost = false);

  Index matrices() const { return product(stored.dims, 0, span.begin); }
  Index height() const { return product(stored.dims, span.begin, span.end); }
  Index width() const { return product(stored.dims, span.end, stored.rank()); }
  /// The stored shape with those axes reduced to one element.
  Dims reduced_dims() const;
  /// Where the width is one: the tensor with those axes as a single, last one.
  Tensor as_rows(Planner& planner) const;
  /// A dense result of the shape `dims`, with its axes in the input's order again.
  Tensor restore(Planner& planner, const Tensor& result, const Dims& dims) const;

  Dims order;
  Tensor stored;
  Range span;  ///< of the stored axes
};

/// Sums or means along some axes, which it keeps.
Tensor reduce(Planner& planner, const Tensor& input, const Dims& axes, bool averages);

}  // namespace mortar::fast_cpu
