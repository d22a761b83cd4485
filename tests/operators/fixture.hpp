#pragma once

#include <gmock/gmock.h>

#include <mortar/graph.hpp>
#include <mortar/operator.hpp>
#include <mortar/session.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {

using Floats = TensorView<const float>;

inline void copy_floats(const Floats& x, KernelOutput<float> y) {
  std::ranges::copy(x.data(), y.allocate(x.shape()).data().begin());
}

/// x -> the node "the_node" -> y
inline Graph one_node(std::string_view type, const std::vector<Attribute>& attributes = {},
                      ElementType element = ElementType::float32,
                      const GraphOptions& options = {}) {
  Graph graph(options);
  const auto x = graph.input("x", element, {"n"});
  graph.output("y", graph.node(type, {x}, attributes, "the_node"));
  return graph;
}

/// Runs each test on the oldest runtime, one in between and the default one, all in one process.
class OnEachRuntime : public testing::TestWithParam<std::string> {
 protected:
  static Runtime runtime() {
    return GetParam() == "default" ? Runtime::load() : Runtime::load(asset(GetParam()));
  }

  static Session load(const Graph& graph, const std::vector<Operator>& operators,
                      SessionOptions options = {}) {
    options.runtime = runtime();
    options.operators = operators;
    return Session::from_bytes(graph.serialize(), options);
  }
};

inline const auto each_runtime = testing::Values("ort-1-17", "ort-1-20", "default");

}  // namespace mortar::test
