#pragma once

#include <deque>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "fast_cpu/graph/importer.hpp"

namespace mortar::fast_cpu {

inline std::vector<float> noise(Index count, unsigned seed = 1) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(engine);
  return values;
}

/// Writes an ONNX graph as the runtime would offer it. Each call returns the new value.
class GraphWriter {
 public:
  using Attributes = decltype(SourceNode::attributes);

  Index input(Index rank) {
    source.inputs.push_back(
        add({.type = Type::float32, .rank = rank, .dims = Dims(rank, unknown)}));
    return source.inputs.back();
  }

  Index constant(const Dims& dims, std::vector<float> values) {
    const void* data = constants_.emplace_back(std::move(values)).data();
    return add({"", Type::float32, std::ssize(dims), dims, [data] { return data; }});
  }

  Index number(float value) { return constant({}, {value}); }
  Index weights(const Dims& dims) {
    return constant(dims, noise(element_count(dims), constants_.size()));
  }

  Index op(const std::string& name, std::vector<Index> inputs, Attributes attributes = {}) {
    const Index result = add({.type = Type::float32});
    source.nodes.push_back({name, name, 13, std::move(inputs), {result}, std::move(attributes)});
    return result;
  }

  Index conv(Index x, Index inputs, Index outputs, Index size = 1, Index stride = 1,
             Index groups = 1) {
    return op("Conv", {x, weights({outputs, inputs / groups, size, size})},
              {{"pads", Dims(4, size / 2)}, {"strides", Dims(2, stride)}, {"group", groups}});
  }

  /// The graph borrows this writer's constants.
  Graph finish(std::vector<Index> outputs) {
    source.outputs = std::move(outputs);
    return import_graph(source);
  }

  SourceGraph source;

 private:
  Index add(SourceValue value) {
    source.values.push_back(std::move(value));
    return std::ssize(source.values) - 1;
  }

  std::deque<std::vector<float>> constants_;
};

}  // namespace mortar::fast_cpu
