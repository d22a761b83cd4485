#include <cmath>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

namespace {

template <typename Element, typename Number>
Tensor count_up(Planner& planner, Type type, Number start, Number limit, Number step) {
  if (step == 0) throw ShapeError("its step is zero");
  const double length = std::ceil((static_cast<double>(limit) - static_cast<double>(start)) / step);
  const Dims dims{length > 0 ? static_cast<Index>(std::min(length, 1e15)) : 0};
  check_size(dims);
  const Buffer values(bytes_of(type, dims[0]));
  // Step by step, as the runtime rounds them.
  for (Index at = 0; at < dims[0]; ++at) {
    if (at > 0) start += step;
    values.data<Element>()[at] = static_cast<Element>(start);
  }
  return planner.known(type, dims, values.bytes());
}

class Sequence final : public Operator {
 public:
  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    if (std::ranges::any_of(inputs, [](const Tensor& input) { return input.count() != 1; })) {
      throw ShapeError("its start, limit and step must be single numbers");
    }
    const Type type = inputs[0].type;
    if (type == Type::float32) {
      const auto number = [&](Index at) { return planner.floats(inputs[at])[0]; };
      return {count_up<float>(planner, type, number(0), number(1), number(2))};
    }
    const auto number = [&](Index at) { return planner.integers(inputs[at])[0]; };
    if (type == Type::int32)
      return {count_up<std::int32_t>(planner, type, number(0), number(1), number(2))};
    return {count_up<Index>(planner, type, number(0), number(1), number(2))};
  }

  Estimate estimate(std::span<const Guess> /*inputs*/) const override { return {{128, true}}; }
  Need needs(Index /*input*/) const override { return Need::contents; }
};

}  // namespace

void add_range_rules(Rules& rules) {
  rules["Range"] = [](Import& import) -> Values {
    const auto number = [&](Index at) {
      return import.input(at, {Type::float32, Type::int64, Type::int32});
    };
    return {import.emit(Sequence(), {number(0), number(1), number(2)})};
  };
}

}  // namespace mortar::fast_cpu
