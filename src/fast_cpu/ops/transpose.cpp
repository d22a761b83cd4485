#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/ops/rearrangement.hpp"

namespace mortar::fast_cpu {

namespace {

class Transpose final : public Rearrangement {
 public:
  explicit Transpose(Dims order) : Rearrangement(1.5), order_(std::move(order)) {}

  Tensors plan(Planner& /*planner*/, const Tensors& inputs) const override {
    const Tensor& x = inputs[0];
    if (std::ssize(order_) == x.rank()) return {transposed(x, order_)};
    if (!order_.empty())
      throw ShapeError("cannot transpose " + to_string(x.dims) + " by " + to_string(order_));
    const Dims forward = identity_order(x.rank());
    return {transposed(x, {forward.rbegin(), forward.rend()})};
  }

 private:
  Dims order_;  ///< empty to reverse the axes
};

}  // namespace

void add_transpose_rules(Rules& rules) {
  rules["Transpose"] = [](Import& import) -> Values {
    const Dims order = import.get("perm", Dims());
    Import::require(std::ranges::is_permutation(order, identity_order(std::ssize(order))),
                    "its perm is not an order of axes");
    return {import.emit(Transpose(order), {import.input(0)})};
  };
}

}  // namespace mortar::fast_cpu
