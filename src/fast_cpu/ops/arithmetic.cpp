#include "fast_cpu/ops/arithmetic.hpp"

#include <cmath>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/ops/activation.hpp"
#include "fast_cpu/steps/elementwise.hpp"
#include "fast_cpu/steps/strip_product.hpp"

namespace mortar::fast_cpu {

namespace {

Index calculate(Arithmetic arithmetic, Index left, Index right) {
  // Unsigned, so that an overflow wraps as the runtime's does.
  const auto a = static_cast<std::uint64_t>(left);
  const auto b = static_cast<std::uint64_t>(right);
  switch (arithmetic) {
    case Arithmetic::add: return static_cast<Index>(a + b);
    case Arithmetic::subtract: return static_cast<Index>(a - b);
    case Arithmetic::multiply: return static_cast<Index>(a * b);
    case Arithmetic::minimum: return std::min(left, right);
    case Arithmetic::maximum: return std::max(left, right);
    case Arithmetic::prelu: return left < 0 ? static_cast<Index>(a * b) : left;
    case Arithmetic::divide: break;
  }
  if (right == 0) throw ShapeError("integer division by zero");
  return right == -1 ? static_cast<Index>(0 - a) : left / right;
}

template <typename Integer>
Tensor combine_integers(Planner& planner, Arithmetic arithmetic, const Tensors& inputs) {
  return map_elements<Integer, Integer, Integer>(
      planner, inputs[0].type, inputs, [=](Index left, Index right) {
        return static_cast<Integer>(calculate(arithmetic, left, right));
      });
}

class Power final : public Operator {
 public:
  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    return {map_elements<float, float, float>(planner, Type::float32, inputs,
                                              [](float x, float y) { return std::pow(x, y); })};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    return in_passes(largest(inputs), 15, 30);
  }
};

ValueId number_operand(Import& import, Index position) {
  return import.input(position, {Type::float32, Type::int64, Type::int32});
}

/// Sum, Min and Max take any number of inputs.
Rule folding(Arithmetic arithmetic) {
  return [arithmetic](Import& import) -> Values {
    const SourceNode& node = import.node();
    Import::require(node.version >= 7 || node.op == "Sum" || node.op == "Min" || node.op == "Max",
                    "it broadcasts by the rules of opsets before 7");
    Import::require(node.inputs.size() > 1, "it has a single input");
    ValueId result = number_operand(import, 0);
    for (Index at = 1; at < std::ssize(node.inputs); ++at) {
      result = import.emit(Binary(arithmetic), {result, number_operand(import, at)});
    }
    return {result};
  };
}

Values negate(Import& import) {
  const ValueId x = number_operand(import, 0);
  if (import.type_of(x) == Type::float32) return {import.emit(Activation({.scale = -1}), {x})};
  constexpr Index zero = 0;
  return {import.emit(Binary(Arithmetic::subtract),
                      {import.add(constant_from(import.type_of(x), {}, &zero)), x})};
}

Values power(Import& import) {
  Import::require(import.node().version >= 7, "it broadcasts by the rules of opsets before 7");
  const ValueId base = import.floats(0);
  const Type type = import.type_of(number_operand(import, 1));
  if (const auto constant = import.constant(1); constant != nullptr && constant->count() == 1) {
    const float exponent = type == Type::float32 ? constant->floats()[0] : constant->integers()[0];
    const auto apply = [&](Function function, ValueId x) {
      return import.emit(Activation({function}, std::ssize(constant->dims)), {x});
    };
    if (exponent == 2) return {apply(Function::square, base)};
    if (exponent == 3) return {apply(Function::cube, base)};
    if (exponent == 0.5F) return {apply(Function::sqrt, base)};
    if (exponent == -1) return {apply(Function::reciprocal, base)};
    if (exponent == -0.5F) return {apply(Function::reciprocal, apply(Function::sqrt, base))};
  }
  return {import.emit(Power(), {base, import.floats(1)})};
}

}  // namespace

Tensors Binary::plan(Planner& planner, const Tensors& inputs) const {
  if (is_exact && (planner.number(inputs[0]) || planner.number(inputs[1]))) {
    return {map_blocks(planner, Type::float32, inputs,
                       [&kernels = planner.kernels(), kind = arithmetic](const Block& block) {
                         kernels.combine(kind, block.inputs[0].operand(), block.inputs[1].operand(),
                                         block.output.floats(), block.rows, block.columns);
                       })};
  }
  if (inputs[0].type == Type::float32) return {combine(planner, arithmetic, inputs[0], inputs[1])};
  if (inputs[0].type == Type::int32) {
    if (arithmetic == Arithmetic::add) {
      if (auto made = StripProduct::add_offsets(planner, inputs[0], inputs[1])) return {*made};
    }
    return {combine_integers<std::int32_t>(planner, arithmetic, inputs)};
  }
  return {combine_integers<std::int64_t>(planner, arithmetic, inputs)};
}

Estimate Binary::estimate(std::span<const Guess> inputs) const {
  return in_passes(largest(inputs), 1, 1);
}

void add_arithmetic_rules(Rules& rules) {
  rules["Add"] = rules["Sum"] = folding(Arithmetic::add);
  rules["Sub"] = folding(Arithmetic::subtract);
  rules["Mul"] = folding(Arithmetic::multiply);
  rules["Div"] = folding(Arithmetic::divide);
  rules["Min"] = folding(Arithmetic::minimum);
  rules["Max"] = folding(Arithmetic::maximum);
  rules["PRelu"] = folding(Arithmetic::prelu);
  rules["Neg"] = negate;
  rules["Pow"] = power;
}

}  // namespace mortar::fast_cpu
