#pragma once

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

inline Graph import_graph(const SourceGraph& source) {
  Importer importer(source);
  for (Index node = 0; node < std::ssize(source.nodes); ++node) importer.insist_on(node);
  return importer.finish(source.inputs, source.outputs);
}

/// Writes an ONNX graph as the runtime would offer it. Each call returns the new value.
class GraphWriter {
 public:
  using Attributes = decltype(SourceNode::attributes);

  /// Declared sizes only guide the estimates.
  Index input(Dims declared = {}, Type type = Type::float32) {
    source.inputs.push_back(add({.type = type, .dims = std::move(declared)}));
    return source.inputs.back();
  }

  Index constant(Constant content) {
    content.name = "constant" + std::to_string(source.values.size());
    return add({content.name, content.type, content.dims, std::make_shared<Constant>(content)});
  }

  Index constant(const Dims& dims, const std::vector<float>& values) {
    return constant(float_constant(dims, values));
  }

  Index integers(const Dims& values) { return constant(integer_constant(values)); }
  Index number(float value) { return constant({}, {value}); }
  Index weights(const Dims& dims) {
    return constant(dims, noise(element_count(dims), source.values.size()));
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

  Index sequence_conv(Index x, Index channels, Index taps, Index dilation = 1, Index stride = 1) {
    return op("Conv", {x, weights({channels, channels, taps})},
              {{"pads", Dims(2, taps / 2 * dilation)},
               {"dilations", Dims{dilation}},
               {"strides", Dims{stride}}});
  }

  Index transpose(Index x, const Dims& order) { return op("Transpose", {x}, {{"perm", order}}); }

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
};

}  // namespace mortar::fast_cpu
