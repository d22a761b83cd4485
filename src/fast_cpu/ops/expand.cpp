// The operators that repeat elements. Their results are views with strides of zero.

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/ops/rearrangement.hpp"
#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

namespace {

class Expand final : public Rearrangement {
 public:
  Expand() : Rearrangement(1) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Dims dims = broadcast(inputs[0].dims, planner.integers(inputs[1]));
    check_size(dims);
    return {broadcast_to(inputs[0], dims)};
  }
};

class Tile final : public Rearrangement {
 public:
  Tile() : Rearrangement(1) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    Tensor x = inputs[0];
    const Dims repeats = planner.integers(inputs[1]);
    if (std::ssize(repeats) != x.rank()) {
      throw ShapeError("cannot repeat " + to_string(x.dims) + " by " + to_string(repeats));
    }
    Dims spread;
    for (Index axis = 0; axis < x.rank(); ++axis)
      spread.insert(spread.end(), {repeats[axis], x.dims[axis]});
    check_size(spread);
    Dims dims = x.dims;
    for (Index axis = x.rank() - 1; axis >= 0; --axis) {
      dims[axis] *= repeats[axis];
      x = with_axis_added(std::move(x), axis);
    }
    return {planner.reshaped(broadcast_to(x, spread), dims)};
  }
};

Values constant_of_shape(Import& import) {
  Constant value = import.get("value", float_constant({}, {0}));
  Import::require(bits_of(value.type) >= 8, "it works on a type that fast-cpu lacks");
  Import::require(value.count() == 1, "its value is not a single one");
  value.dims = {};
  return {import.emit(Expand(), {import.add(std::move(value)), import.integers(0)})};
}

}  // namespace

void add_expand_rules(Rules& rules) {
  rules["Expand"] = [](Import& import) -> Values {
    return {import.emit(Expand(), {import.input(0), import.integers(1)})};
  };
  rules["Tile"] = [](Import& import) -> Values {
    return {import.emit(Tile(), {import.input(0), import.integers(1)})};
  };
  rules["ConstantOfShape"] = constant_of_shape;
}

}  // namespace mortar::fast_cpu
