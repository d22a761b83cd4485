#include <array>
#include <cmath>
#include <optional>

#include "fast_cpu/graph/matcher.hpp"
#include "fast_cpu/graph/passes.hpp"

namespace mortar::fast_cpu {

namespace {

/// `scale * input + shift`
struct Scaled {
  ValueId input = unknown;
  float scale = 1;
  float shift = 0;
};

Scaled looking_back(Matcher& matcher, ValueId value) {
  const auto scaling = matcher.activation(value, Function::identity);
  if (!scaling) return {value};
  return {scaling.inputs[0], scaling->epilogue.scale, scaling->epilogue.shift};
}

/// Exporters round constants to as few as six digits.
bool is_near(float value, float wanted) {
  return std::abs(value - wanted) <= 2e-6F * std::abs(wanted);
}

/// The coefficients of x^0 to x^3.
using Cubic = std::array<float, 4>;

/// The value as a polynomial in x, if a few sums and products make it from x alone.
std::optional<Cubic> as_cubic(Matcher& matcher, ValueId value, ValueId x, int depth = 6) {
  if (value == x) return Cubic{0, 1};
  if (depth == 0) return std::nullopt;
  const auto times = [](const std::optional<Cubic>& left, const std::optional<Cubic>& right) {
    std::optional<Cubic> result = left && right ? std::optional(Cubic{}) : std::nullopt;
    for (int at = 0; result && at < 16; ++at) {
      const float term = (*left)[at / 4] * (*right)[at % 4];
      if (at / 4 + at % 4 < 4)
        (*result)[at / 4 + at % 4] += term;
      else if (term != 0)
        result.reset();
    }
    return result;
  };
  const auto operand = [&](ValueId input) { return as_cubic(matcher, input, x, depth - 1); };
  for (const auto& [function, power] :
       {std::pair{Function::identity, 1}, {Function::square, 2}, {Function::cube, 3}}) {
    const auto node = matcher.activation(value, function);
    if (!node) continue;
    const auto base = operand(node.inputs[0]);
    std::optional<Cubic> result = Cubic{node->epilogue.scale};
    for (int factor = 0; factor < power; ++factor) result = times(result, base);
    if (result) (*result)[0] += node->epilogue.shift;
    return result;
  }
  if (const auto node = matcher.binary(value, Arithmetic::multiply)) {
    return times(operand(node.inputs[0]), operand(node.inputs[1]));
  }
  const auto node = matcher.binary(value, Arithmetic::add);
  auto sum = node ? operand(node.inputs[0]) : std::nullopt;
  const auto addend = sum ? operand(node.inputs[1]) : std::nullopt;
  if (!addend) return std::nullopt;
  for (int power = 0; power < 4; ++power) (*sum)[power] += (*addend)[power];
  return sum;
}

/// Whether `scale * value` is sqrt(2 / pi) (x + 0.044715 x^3), however that is multiplied out.
bool is_gelu_cubic(Matcher& matcher, ValueId value, float scale, ValueId x) {
  constexpr Cubic wanted{0, 0.797884561F, 0, 0.797884561F * 0.044715F};
  const auto cubic = as_cubic(matcher, value, x);
  return cubic && std::ranges::equal(*cubic, wanted, [&](float found, float term) {
           return is_near(scale * found, term);
         });
}

/// The activation equal to `x * gate(argument)`, if there is one.
std::optional<Epilogue> gated(Matcher& matcher, ValueId x, const Epilogue& gate, Scaled argument) {
  const bool is_one_plus = gate.shift == gate.scale && argument.shift == 0;
  if (gate.function == Function::tanh && is_one_plus &&
      is_gelu_cubic(matcher, argument.input, argument.scale, x)) {
    return Epilogue{.function = Function::gelu_tanh, .scale = 2 * gate.scale};
  }
  if (argument.input != x) return {};
  if (gate.function == Function::erf && is_one_plus && is_near(argument.scale, 0.707106781F)) {
    return Epilogue{.function = Function::gelu, .scale = 2 * gate.scale};
  }
  if (gate.shift != 0) return {};
  if (gate.function == Function::sigmoid && argument.shift == 0) {
    return Epilogue{Function::silu, argument.scale, 0, gate.scale};
  }
  if (gate.function == Function::hard_sigmoid) {
    return Epilogue{Function::hard_swish, gate.alpha * argument.scale,
                    gate.alpha * argument.shift + gate.beta, gate.scale};
  }
  const float top = gate.beta;
  if (gate.function == Function::clamp && gate.alpha == 0 && top >= 1e-3F && top <= 1e3F) {
    return Epilogue{Function::hard_swish, argument.scale / top, argument.shift / top,
                    gate.scale * top};
  }
  return {};
}

/// Either factor may have been scaled on its way from x.
bool fuse_product(const Graph& graph, Node& product, ValueId value, ValueId gate_value) {
  const auto gate = graph.match<Activation>(gate_value);
  for (int choice = 0; gate && choice < 4; ++choice) {
    Matcher matcher(graph);
    matcher.activation(gate_value, gate->epilogue.function);
    const Scaled factor = choice / 2 == 0 ? Scaled{value} : looking_back(matcher, value);
    const Scaled argument =
        choice % 2 == 0 ? Scaled{gate.inputs[0]} : looking_back(matcher, gate.inputs[0]);
    auto epilogue = gated(matcher, factor.input, gate->epilogue, argument);
    if (!epilogue || factor.shift != 0) continue;
    epilogue->scale *= factor.scale;
    product.op = std::make_shared<Activation>(*epilogue, matcher.least_rank());
    product.inputs = {factor.input};
    return true;
  }
  return false;
}

/// x + x * gate is x * (gate + 1), and the gate is far smaller than x.
void fuse_excitation(const Graph& graph, Node& sum, const std::vector<Index>& uses) {
  for (const int side : {0, 1}) {
    const ValueId x = sum.inputs[side];
    const auto product = Matcher(graph).binary(sum.inputs[1 - side], Arithmetic::multiply);
    if (!product || uses[sum.inputs[1 - side]] != 1 || std::ranges::count(product.inputs, x) != 1)
      continue;
    const ValueId factor = product.inputs[product.inputs[0] == x ? 1 : 0];
    const auto gate = graph.match<Activation>(factor);
    if (!gate || uses[factor] != 1 ||
        !(gate->is(Function::sigmoid) || gate->is(Function::hard_sigmoid)))
      continue;
    gate->epilogue.shift += 1;
    sum.op = std::make_shared<Binary>(Arithmetic::multiply);
    sum.inputs = {x, factor};
    return;
  }
}

}  // namespace

void fuse_activations(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (!is_arithmetic(node, Arithmetic::multiply)) continue;
    const Values factors = node.inputs;
    if (!fuse_product(graph, node, factors[0], factors[1]))
      fuse_product(graph, node, factors[1], factors[0]);
  }
  graph.tidy();
  const std::vector<Index> uses = graph.count_uses();
  for (Node& node : graph.nodes) {
    if (is_arithmetic(node, Arithmetic::add)) fuse_excitation(graph, node, uses);
  }
  graph.tidy();
}

}  // namespace mortar::fast_cpu
