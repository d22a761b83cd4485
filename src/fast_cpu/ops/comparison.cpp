#include "fast_cpu/ops/comparison.hpp"

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/elementwise.hpp"

namespace mortar::fast_cpu {

namespace {

using enum Comparison::Relation;

template <typename Element>
Tensor compare(Planner& planner, Comparison::Relation relation, const Tensors& inputs) {
  const auto by = [&](auto test) {
    return map_elements<bool, Element, Element>(planner, Type::boolean, inputs, test);
  };
  if constexpr (std::is_same_v<Element, std::uint8_t>) {
    if (relation == both) return by(std::logical_and<>());
    if (relation == either) return by(std::logical_or<>());
  }
  if (relation == less) return by(std::less<>());
  if (relation == at_most) return by(std::less_equal<>());
  return relation == equal ? by(std::equal_to<>()) : by(std::not_equal_to<>());
}

ValueId operand(Import& import, Index position) {
  return import.input(position,
                      {Type::float32, Type::int64, Type::int32, Type::uint8, Type::boolean});
}

Rule between(Comparison::Relation relation, Index left = 0, Index right = 1) {
  return [=](Import& import) -> Values {
    Import::require(import.node().version >= 7, "it broadcasts by the rules of opsets before 7");
    return {import.emit(Comparison(relation), {operand(import, left), operand(import, right)},
                        Type::boolean)};
  };
}

}  // namespace

Tensors Comparison::plan(Planner& planner, const Tensors& inputs) const {
  switch (inputs[0].type) {
    case Type::float32: return {compare<float>(planner, relation, inputs)};
    case Type::int64: return {compare<std::int64_t>(planner, relation, inputs)};
    case Type::int32: return {compare<std::int32_t>(planner, relation, inputs)};
    default: return {compare<std::uint8_t>(planner, relation, inputs)};
  }
}

Estimate Comparison::estimate(std::span<const Guess> inputs) const {
  return in_passes(largest(inputs), 1, 3);
}

void add_comparison_rules(Rules& rules) {
  rules["Equal"] = between(equal);
  rules["Less"] = between(less);
  rules["LessOrEqual"] = between(at_most);
  rules["Greater"] = between(less, 1, 0);
  rules["GreaterOrEqual"] = between(at_most, 1, 0);
  rules["And"] = between(both);
  rules["Or"] = between(either);
  rules["Xor"] = between(unequal);
  rules["IsNaN"] = between(unequal, 0, 0);
  rules["Not"] = [](Import& import) -> Values {
    constexpr bool no = false;
    return {import.emit(Comparison(equal),
                        {operand(import, 0), import.add(constant_from(Type::boolean, {}, &no))})};
  };
}

}  // namespace mortar::fast_cpu
