#include "fast_cpu/ops/activation.hpp"

#include <limits>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/ops/arithmetic.hpp"
#include "fast_cpu/steps/elementwise.hpp"

namespace mortar::fast_cpu {

Tensors Activation::plan(Planner& planner, const Tensors& inputs) const {
  return {with_rank(activate(planner, inputs[0], epilogue), least_rank)};
}

Estimate Activation::estimate(std::span<const Guess> inputs) const {
  if (epilogue.does_nothing()) return {inputs[0]};
  const bool is_cheap = epilogue.function <= Function::leaky_relu;
  return in_passes(inputs[0], is_cheap ? 1 : 2, is_cheap ? 0.5 : 1.5);
}

Rounding Activation::rounding(Index /*input*/) const {
  using enum Function;
  const auto is_among = [&](std::initializer_list<Function> some) {
    return std::ranges::count(some, epilogue.function) > 0;
  };
  if (is_among({sqrt, reciprocal, log, floor, ceil, round})) return Rounding::amplified;
  return is_among({identity, clamp, leaky_relu, abs, square, cube}) ? Rounding::passed_on
                                                                    : Rounding::absorbed;
}

namespace {

Values apply(Import& import, const Epilogue& epilogue) {
  return {import.emit(Activation(epilogue), {import.floats(0)})};
}

Values clip(Import& import) {
  std::array bounds{import.get("min", std::numeric_limits<float>::lowest()),
                    import.get("max", std::numeric_limits<float>::max())};
  import.floats(0);
  for (const Index side : {0, 1}) {
    if (!import.has_input(1 + side)) continue;
    const auto bound = import.weights(1 + side, "bounds")->floats();
    Import::require(bound.size() == 1, "a bound is not a single number");
    bounds[side] = bound[0];
  }
  return apply(import, {Function::clamp, bounds[0], bounds[1]});
}

Rule biased(Function function) {
  return [function](Import& import) -> Values {
    ValueId x = import.floats(0);
    if (import.has_input(1)) x = import.emit(Binary(Arithmetic::add), {x, import.floats(1)});
    return {import.emit(Activation({function}), {x})};
  };
}

}  // namespace

void add_activation_rules(Rules& rules) {
  using enum Function;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const auto& [name, epilogue] : std::initializer_list<std::pair<const char*, Epilogue>>{
           {"Abs", {abs}},
           {"Ceil", {ceil}},
           {"Cos", {cos}},
           {"Erf", {erf}},
           {"Exp", {exp}},
           {"Floor", {floor}},
           {"HardSwish", {hard_swish, 1.0F / 6, 0.5F}},
           {"Log", {log}},
           {"Reciprocal", {reciprocal}},
           {"Relu", {clamp, 0, infinity}},
           {"Round", {round}},
           {"Sigmoid", {sigmoid}},
           {"Sin", {sin}},
           {"Sqrt", {sqrt}},
           {"Tanh", {tanh}},
           {"com.microsoft.Gelu", {gelu}}}) {
    rules[name] = [fixed = epilogue](Import& import) { return apply(import, fixed); };
  }
  rules["Clip"] = clip;
  rules["Gelu"] = [](Import& import) {
    return apply(import, {import.get<std::string>("approximate", "") == "tanh" ? gelu_tanh : gelu});
  };
  rules["HardSigmoid"] = [](Import& import) {
    return apply(import, {hard_sigmoid, import.get("alpha", 0.2F), import.get("beta", 0.5F)});
  };
  rules["LeakyRelu"] = [](Import& import) {
    return apply(import, {leaky_relu, import.get("alpha", 0.01F)});
  };
  rules["Swish"] = [](Import& import) { return apply(import, {silu, import.get("alpha", 1.0F)}); };
  rules["com.microsoft.QuickGelu"] = [](Import& import) {
    return apply(import, {silu, import.get("alpha", 1.702F)});
  };
  rules["com.microsoft.BiasGelu"] = biased(gelu);
  rules["com.microsoft.FastGelu"] = biased(gelu_tanh);
}

}  // namespace mortar::fast_cpu
