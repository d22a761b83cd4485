#include "fast_cpu/graph/matcher.hpp"
#include "fast_cpu/graph/passes.hpp"
#include "fast_cpu/ops/comparison.hpp"
#include "fast_cpu/ops/normalise.hpp"
#include "fast_cpu/ops/reshape.hpp"
#include "fast_cpu/ops/shape.hpp"
#include "fast_cpu/ops/softmax.hpp"
#include "fast_cpu/ops/where.hpp"

namespace mortar::fast_cpu {

namespace {

Match<Reduce> mean_at(const Graph& graph, ValueId value) {
  auto mean = graph.match<Reduce>(value);
  return mean && mean->averages && mean->keeps_axes ? mean : Match<Reduce>();
}

/// x, if the value is x - mean(x) along those axes.
ValueId centred_input(const Graph& graph, ValueId value, const Axes& axes) {
  const auto difference = Matcher(graph).binary(value, Arithmetic::subtract);
  const auto mean = difference ? mean_at(graph, difference.inputs[1]) : Match<Reduce>();
  return mean && mean->axes == axes && mean.inputs[0] == difference.inputs[0] ? mean.inputs[0]
                                                                              : unknown;
}

ValueId squared_input(Matcher& matcher, ValueId value) {
  const auto product = matcher.binary(value, Arithmetic::multiply);
  if (product && product.inputs[0] == product.inputs[1]) return product.inputs[0];
  return matcher.argument(value, Function::square);
}

/// numerator / sqrt(mean(numerator^2) + epsilon), where the numerator may be centred.
bool fuse_quotient(Graph& graph, Matcher& matcher, Node& node, ValueId numerator, ValueId root) {
  const auto padded =
      matcher.activation(matcher.argument(root, Function::sqrt), Function::identity);
  const auto variance =
      padded && padded->epilogue.scale == 1 ? mean_at(graph, padded.inputs[0]) : Match<Reduce>();
  const ValueId squared = variance ? squared_input(matcher, variance.inputs[0]) : unknown;
  if (squared == unknown) return false;
  // Some exporters centre the input twice, once for each use.
  const ValueId x = centred_input(graph, numerator, variance->axes);
  const bool centres = x != unknown && centred_input(graph, squared, variance->axes) == x;
  if (!centres && squared != numerator) return false;
  auto op =
      std::make_shared<Normalise>(variance->axes, Normalisation{padded->epilogue.shift, centres});
  op->least_rank = matcher.least_rank();
  node.op = std::move(op);
  node.inputs = {centres ? x : numerator};
  return true;
}

bool fuse_written_out(Graph& graph, Node& node) {
  const Values inputs = node.inputs;
  if (is_arithmetic(node, Arithmetic::divide)) {
    Matcher matcher(graph);
    return fuse_quotient(graph, matcher, node, inputs[0], inputs[1]);
  }
  for (int side = 0; side < 2 && is_arithmetic(node, Arithmetic::multiply); ++side) {
    Matcher matcher(graph);
    const ValueId root = matcher.argument(inputs[side], Function::reciprocal);
    if (fuse_quotient(graph, matcher, node, inputs[1 - side], root)) return true;
  }
  return false;
}

void fuse_follower(const Graph& graph, Node& node, const std::vector<Index>& uses) {
  const Arithmetic arithmetic = node.as<Binary>()->arithmetic;
  for (const int side : {0, 1}) {
    const auto before = graph.match<Normalise>(node.inputs[side]);
    if (!before || uses[node.inputs[side]] != 1) continue;
    auto op = std::make_shared<Normalise>(*before.op);
    op->followers.push_back({arithmetic});
    const ValueId operand = node.inputs[1 - side];
    node.op = std::move(op);
    node.inputs = before.inputs;
    node.inputs.push_back(operand);
    return;
  }
}

/// PyTorch writes group normalisation as that of instances, in the shape [batch, groups, rest].
void fuse_groups(const Graph& graph, Node& reshape) {
  const auto instances = graph.match<Normalise>(reshape.inputs[0]);
  const auto shape = graph.match<Shape>(reshape.inputs[1]);
  if (!instances || !shape || !instances->followers.empty() || instances->groups != 0 ||
      instances->axes != Axes::from(2) || shape->axes.begin != 0 ||
      shape->axes.end != Shape::to_the_end) {
    return;
  }
  const auto grouped = graph.match<Reshape>(instances.inputs[0]);
  if (!grouped || grouped->allows_zero || grouped.inputs[0] != shape.inputs[0]) return;
  const auto& constant = graph.values[grouped.inputs[1]].constant;
  const Dims target = constant != nullptr ? constant->integers() : Dims();
  if (target.size() != 3 || target[0] != 0 || target[1] <= 0 || target[2] != -1) return;
  auto op = std::make_shared<Normalise>(*instances.op);
  op->groups = target[1];
  reshape.op = std::move(op);
  reshape.inputs = shape.inputs;
}

/// where(isnan(softmax), 0, softmax)
void fuse_safe_softmax(const Graph& graph, Node& where) {
  const auto test = graph.match<Comparison>(where.inputs[0]);
  const auto& zero = graph.values[where.inputs[1]].constant;
  const auto softmax = graph.match<Softmax>(where.inputs[2]);
  if (!softmax || !test || test->relation != Comparison::Relation::unequal ||
      test.inputs != Values(2, where.inputs[2]) || zero == nullptr || zero->dims.size() > 1 ||
      zero->floats() != std::vector{0.0F}) {
    return;
  }
  where.op = std::make_shared<Softmax>(softmax->axes, true);
  where.inputs = softmax.inputs;
}

}  // namespace

void fuse_normalisations(Graph& graph) {
  const std::vector<Index> uses = graph.count_uses();
  for (Node& node : graph.nodes) {
    if (fuse_written_out(graph, node)) continue;
    if (is_arithmetic(node, Arithmetic::multiply) || is_arithmetic(node, Arithmetic::add)) {
      fuse_follower(graph, node, uses);
    } else if (node.as<Reshape>() != nullptr) {
      fuse_groups(graph, node);
    } else if (node.as<Where>() != nullptr) {
      fuse_safe_softmax(graph, node);
    }
  }
  graph.tidy();
}

}  // namespace mortar::fast_cpu
