#include "fast_cpu/ops/softmax.hpp"

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/products.hpp"
#include "fast_cpu/steps/reduction.hpp"

namespace mortar::fast_cpu {

namespace {

class SoftmaxOfRows final : public Step {
 public:
  SoftmaxOfRows(const Kernels& kernels, Dims shape, bool zeroes_nan)
      : Step(std::move(shape)), kernels_(kernels), zeroes_nan_(zeroes_nan) {
    cost *= 3;
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override { return wanted; }

  void run(const Call& call) const override {
    for_each_stretch(call, every_input, [&](Range stretch) {
      kernels_.softmax({call.inputs[0].row(stretch.begin), dims.back()},
                       {call.output.row(stretch.begin), dims.back()},
                       stretch.size() * row_size / dims.back(), dims.back(), zeroes_nan_);
    });
  }

 private:
  const Kernels& kernels_;
  bool zeroes_nan_;
};

}  // namespace

Tensors Softmax::plan(Planner& planner, const Tensors& inputs) const {
  const Tensor& x = inputs[0];
  const Dims along = axes.among(x.rank());
  Products* scores = along == Dims{x.rank() - 1} ? Products::making(planner, x) : nullptr;
  if (scores != nullptr && scores->absorb_softmax(zeroes_nan)) return {x};
  const Columns columns(planner, x, along, true);
  const Tensor rows = columns.as_rows(planner);
  return {columns.restore(
      planner, planner.add<SoftmaxOfRows>({rows}, planner.kernels(), rows.dims, zeroes_nan),
      columns.stored.dims)};
}

Estimate Softmax::estimate(std::span<const Guess> inputs) const {
  return in_passes(inputs[0], 2.5, 3);
}

void add_softmax_rules(Rules& rules) {
  rules["Softmax"] = [](Import& import) -> Values {
    // Before opset 13, every axis from this one on counted as a single axis.
    const bool flattens = import.node().version < 13;
    const auto axis = import.get<Index>("axis", flattens ? 1 : -1);
    return {import.emit(Softmax({{axis}, flattens}), {import.floats(0)})};
  };
}

}  // namespace mortar::fast_cpu
