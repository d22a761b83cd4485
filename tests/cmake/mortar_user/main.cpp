#include <iostream>

#include <mortar/mortar.hpp>

int main() {
  mortar::Graph graph;
  const auto x = graph.input("x", mortar::ElementType::float32, {});
  graph.output("y", graph.node("Mul", {x, x}));
  const auto session = mortar::Session::from_bytes(graph.serialize());
  const auto outputs = session.run({{"x", mortar::Tensor<float>::scalar(7)}});
  std::cout << outputs["y"].as<float>().data()[0] << '\n';
  std::cout << session.runtime().path().string() << '\n';
}
