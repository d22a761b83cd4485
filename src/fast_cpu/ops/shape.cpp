#include "fast_cpu/ops/shape.hpp"

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

Tensors Shape::plan(Planner& planner, const Tensors& inputs) const {
  const Tensor& x = inputs[0];
  const auto within = [&](Index at) {
    return std::clamp<Index>(at < 0 ? at + x.rank() : at, 0, x.rank());
  };
  const Index begin = within(axes.begin);
  return {planner.known_integers(
      {x.dims.begin() + begin, x.dims.begin() + std::max(begin, within(axes.end))})};
}

void add_shape_rules(Rules& rules) {
  rules["Shape"] = [](Import& import) -> Values {
    const Range axes{import.get<Index>("start", 0), import.get("end", Shape::to_the_end)};
    return {import.emit(Shape(axes), {import.input(0)}, Type::int64)};
  };
}

}  // namespace mortar::fast_cpu
