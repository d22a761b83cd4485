#pragma once

// Small models that several suites use.

#include <cstdint>
#include <vector>

#include <mortar/graph.hpp>
#include <mortar/session.hpp>

namespace mortar::test {

template <class T>
std::vector<T> values_of(const Value& value) {
  const auto data = value.tensor().view<T>().data();
  return {data.begin(), data.end()};
}

inline Session load(const Graph& graph, const SessionOptions& options = {}) {
  return Session::from_bytes(graph.serialize(), options);
}

/// y = x, for any type.
inline Graph identity_model(const ValueType& type) {
  Graph graph({.opset = bit_width(type.element) == 4 ? 21 : 19});
  graph.output("y", graph.node("Identity", {graph.input("x", type)}), type);
  return graph;
}

/// sum = left + right and product = left * right, each float32[n].
inline Graph sum_and_product_model() {
  Graph graph;
  const GraphValue left = graph.input("left", ElementType::float32, {"n"});
  const GraphValue right = graph.input("right", ElementType::float32, {"n"});
  graph.output("sum", graph.node("Add", {left, right}), ElementType::float32, {"n"});
  graph.output("product", graph.node("Mul", {left, right}), ElementType::float32, {"n"});
  return graph;
}

/// y = Relu(Conv(x)), from float32[batch,8,height,width], with weights named "weights".
inline Graph convolution_model() {
  Tensor<float> weights({16, 8, 3, 3});
  int index = 0;
  for (float& weight : weights.data()) weight = static_cast<float>(index++ % 7 - 2) / 16;
  Graph graph;
  const GraphValue x = graph.input("x", ElementType::float32, {"batch", 8, "height", "width"});
  const GraphValue conv =
      graph.node("Conv", {x, graph.constant("weights", weights)}, {{"pads", {1, 1, 1, 1}}});
  graph.output("y", graph.node("Relu", {conv}), ElementType::float32,
               {"batch", 16, "height", "width"});
  return graph;
}

/// fast-cpu, where it is the default, then takes even a model that is too small to gain from it.
inline SessionOptions taking_all(SessionOptions options = {}) {
  options.config.emplace("ep.mortarfastcpu.parts", "all");
  return options;
}

/// On fast-cpu, if the runtime and the options allow.
inline Session load_convolution(const SessionOptions& options = {}) {
  return load(convolution_model(), taking_all(options));
}

/// Counts to its input `steps`, one loop turn at a time, so a large input never ends.
inline Graph counting_model() {
  Graph body;
  body.input("turn", ElementType::int64, {});
  const GraphValue go_on = body.input("go_on", ElementType::boolean, {});
  const GraphValue so_far = body.input("so_far", ElementType::int64, {});
  body.output("again", body.node("Identity", {go_on}), ElementType::boolean, {});
  const GraphValue one = body.constant(Tensor<std::int64_t>::scalar(1));
  body.output("next", body.node("Add", {so_far, one}), ElementType::int64, {});

  Graph graph;
  const GraphValue steps = graph.input("steps", ElementType::int64, {});
  const GraphValue yes = graph.constant(Tensor<bool>::scalar(true));
  const GraphValue zero = graph.constant(Tensor<std::int64_t>::scalar(0));
  graph.output("count", graph.node("Loop", {steps, yes, zero}, {{"body", body}}),
               ElementType::int64, {});
  return graph;
}

inline Tensor<std::int64_t> forever() {
  return Tensor<std::int64_t>::scalar(std::int64_t{1} << 60);
}

}  // namespace mortar::test
