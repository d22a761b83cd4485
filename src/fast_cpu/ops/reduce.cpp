#include "fast_cpu/ops/reduce.hpp"

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/reduction.hpp"

namespace mortar::fast_cpu {

Dims Axes::among(Index rank) const {
  if (and_later && rank == 0 && listed[0] == 0) return {};
  Dims axes = listed;
  for (Index& axis : axes) axis = axis_in(axis, rank);
  while (and_later && axes.back() + 1 < rank) axes.push_back(axes.back() + 1);
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return axes;
}

Tensors Reduce::plan(Planner& planner, const Tensors& inputs) const {
  const Dims along = axes.among(inputs[0].rank());
  Tensor result = reduce(planner, inputs[0], along, averages);
  for (auto axis = along.rbegin(); axis != along.rend() && !keeps_axes; ++axis) {
    result = with_axis_removed(std::move(result), *axis);
  }
  return {result};
}

Estimate Reduce::estimate(std::span<const Guess> inputs) const {
  constexpr double usual_length = 256;
  Estimate estimate = in_passes(inputs[0], 0.7, 0.7);
  estimate.result = {std::max(inputs[0].count / usual_length, 1.0)};
  return estimate;
}

namespace {

Rule reducing(bool averages) {
  return [averages](Import& import) -> Values {
    const ValueId x = import.floats(0);
    Dims axes = import.get("axes", Dims());
    if (import.has_input(1)) {
      Import::require(import.constant(1) != nullptr, "its axes may change from run to run");
      import.integers(1);
      axes = import.constant(1)->integers();
    }
    if (axes.empty() && import.is_set("noop_with_empty_axes")) return {x};
    return {import.emit(Reduce(axes.empty() ? Axes::from(0) : Axes{axes}, averages,
                               import.is_set("keepdims", true)),
                        {x})};
  };
}

}  // namespace

void add_reduce_rules(Rules& rules) {
  rules["ReduceSum"] = reducing(false);
  rules["ReduceMean"] = reducing(true);
  rules["GlobalAveragePool"] = [](Import& import) -> Values {
    return {import.emit(Reduce(Axes::from(2), true, true), {import.floats(0)})};
  };
}

}  // namespace mortar::fast_cpu
