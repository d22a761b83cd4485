#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "fast_cpu/dims.hpp"
#include "fast_cpu/types.hpp"

namespace mortar::fast_cpu {

struct Quantised;

struct Constant {
  Type type = Type::other;
  Dims dims;
  /// The elements may have to come from disk, so they are read only when needed.
  std::function<Bytes()> read;
  std::string name;  ///< empty unless the model names it
  /// What the floats are worked out from, if the model holds them as integers.
  std::shared_ptr<const Quantised> quantised;

  Index count() const { return element_count(dims); }
  Index bytes() const { return bytes_of(type, count()); }
  std::vector<float> floats() const;
  Dims integers() const;
};

/// Integers that stand for `scale * (integer - zero_point)`.
struct Quantised {
  std::shared_ptr<const Constant> integers;
  std::vector<float> scales;  ///< a single one or one for each place along the axis, as is the next
  Dims zero_points;
  Index axis = 0;
  std::string name;

  bool is_uniform() const { return scales.size() == 1 && zero_points.size() == 1; }
  float scale(Index place) const { return scales[scales.size() == 1 ? 0 : place]; }
  int zero_point(Index place) const {
    return static_cast<int>(zero_points[zero_points.size() == 1 ? 0 : place]);
  }
};

Constant dequantised(const std::shared_ptr<const Quantised>& quantised);
Constant constant_from(Type type, Dims dims, const void* elements);
Constant float_constant(Dims dims, const std::vector<float>& values);
Constant integer_constant(const Dims& values);

/// A tensor of the ONNX graph.
struct SourceValue {
  std::string name;
  Type type = Type::other;
  /// As declared, with `unknown` for an open size, and empty if the rank is open too. Declarations
  /// go stale when people edit a model, so these only ever guide an estimate.
  Dims dims;
  std::shared_ptr<const Constant> constant;
};

using Attribute = std::variant<Index, float, std::string, Dims, Constant>;

struct SourceNode {
  std::string name;
  std::string op;  ///< with its domain in front, unless that is ONNX's own: "com.microsoft.Gelu"
  int version = 0;
  /// Positions in SourceGraph::values, `unknown` for one left out. Whatever the node's subgraphs
  /// read counts as an input.
  std::vector<Index> inputs;
  std::vector<Index> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
  std::string owner;  ///< the provider that has taken it already
  Allowance allowance;

  template <typename Value>
  Value get(std::string_view key, const Value& fallback) const {
    const auto found = attributes.find(key);
    const Value* value = found == attributes.end() ? nullptr : std::get_if<Value>(&found->second);
    return value != nullptr ? *value : fallback;
  }

  bool has_input(Index position) const {
    return position < std::ssize(inputs) && inputs[position] != unknown;
  }

  bool has_output(Index position) const {
    return position < std::ssize(outputs) && outputs[position] != unknown;
  }
};

/// An ONNX graph as the runtime offers it, with every node after those that it reads.
struct SourceGraph {
  std::vector<SourceValue> values;
  std::vector<SourceNode> nodes;
  std::vector<Index> inputs;
  std::vector<Index> outputs;
};

}  // namespace mortar::fast_cpu
