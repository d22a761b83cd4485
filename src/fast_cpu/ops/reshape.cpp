// The operators that give the same elements another shape.

#include "fast_cpu/ops/reshape.hpp"

#include <limits>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

namespace {

Dims resolve(const Dims& input, const Dims& target, bool allows_zero) {
  const auto mismatch = [&] {
    return ShapeError("cannot reshape " + to_string(input) + " to " + to_string(target));
  };
  Dims result = target;
  Index open_axis = unknown;
  Index nonzero_count = 1;
  for (Index axis = 0; axis < std::ssize(result); ++axis) {
    if (result[axis] == 0 && !allows_zero) {
      if (axis >= std::ssize(input)) throw mismatch();
      result[axis] = input[axis];
    } else if (result[axis] == -1 && open_axis == unknown) {
      open_axis = axis;
      result[axis] = 1;
    }
    if (result[axis] < 0 || result[axis] > std::numeric_limits<Index>::max() / nonzero_count) {
      throw mismatch();
    }
    nonzero_count *= std::max<Index>(result[axis], 1);
  }
  if (open_axis != unknown) {
    // Beside a zero, the runtime works the open size out from the other sizes.
    Index available = 1;
    const bool has_zero = element_count(result) == 0;
    for (const Index size : input) available *= has_zero ? std::max<Index>(size, 1) : size;
    result[open_axis] = available / nonzero_count;
  }
  if (element_count(result) != element_count(input)) throw mismatch();
  return result;
}

class Flatten final : public Rearrangement {
 public:
  explicit Flatten(Index axis) : axis_(axis) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Tensor& x = inputs[0];
    const Index axis = axis_ == x.rank() ? axis_ : axis_in(axis_, x.rank());
    return {planner.reshaped(x, {product(x.dims, 0, axis), product(x.dims, axis, x.rank())})};
  }

 private:
  Index axis_;
};

class Squeeze final : public Rearrangement {
 public:
  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    Tensor x = inputs[0];
    Dims axes = inputs[1].exists() ? planner.integers(inputs[1]) : Dims();
    for (Index& axis : axes) axis = axis_in(axis, x.rank());
    for (Index axis = x.rank() - 1; axis >= 0; --axis) {
      if (axes.empty() ? x.dims[axis] != 1 : std::ranges::count(axes, axis) == 0) continue;
      if (x.dims[axis] != 1)
        throw ShapeError("cannot remove an axis of size " + std::to_string(x.dims[axis]));
      x = with_axis_removed(std::move(x), axis);
    }
    return {x};
  }
};

class Unsqueeze final : public Rearrangement {
 public:
  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    Tensor x = inputs[0];
    Dims axes = axes_in(planner.integers(inputs[1]), x.rank() + inputs[1].count());
    std::ranges::sort(axes);
    for (const Index axis : axes) x = with_axis_added(std::move(x), axis);
    return {x};
  }
};

}  // namespace

Tensors Reshape::plan(Planner& planner, const Tensors& inputs) const {
  if (inputs[1].rank() != 1) throw ShapeError("its shape is not a list");
  return {planner.reshaped(inputs[0],
                           resolve(inputs[0].dims, planner.integers(inputs[1]), allows_zero))};
}

void add_reshape_rules(Rules& rules) {
  rules["Identity"] = [](Import& import) -> Values { return {import.input(0)}; };
  rules["Reshape"] = [](Import& import) -> Values {
    return {
        import.emit(Reshape(import.is_set("allowzero")), {import.input(0), import.integers(1)})};
  };
  rules["Flatten"] = [](Import& import) -> Values {
    return {import.emit(Flatten(import.get<Index>("axis", 1)), {import.input(0)})};
  };
  rules["Squeeze"] = [](Import& import) -> Values {
    return {import.emit(Squeeze(), {import.input(0), import.list("axes", 1)})};
  };
  rules["Unsqueeze"] = [](Import& import) -> Values {
    const ValueId axes = import.list("axes", 1);
    Import::require(axes != unknown, "it has no axes");
    return {import.emit(Unsqueeze(), {import.input(0), axes})};
  };
}

}  // namespace mortar::fast_cpu
