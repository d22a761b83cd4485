#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "fast_cpu/dims.hpp"

namespace mortar::fast_cpu {

enum class Type : std::uint8_t { float32, int64, int32, other };

constexpr Index unknown = -1;

/// A tensor of the ONNX graph.
struct SourceValue {
  std::string name;
  Type type = Type::other;
  Index rank = unknown;
  Dims dims;  ///< `unknown` where the model leaves a size open
  /// Set for a constant. The runtime may have to read the elements from disk, and owns them.
  std::function<const void*()> read;
};

using Attribute = std::variant<Index, float, std::string, Dims>;

struct SourceNode {
  std::string name;
  std::string op;  ///< empty if it is not a standard operator, or another provider has it
  int version = 0;
  /// Positions in SourceGraph::values, `unknown` for one left out. Whatever the node's subgraphs
  /// read counts as an input.
  std::vector<Index> inputs;
  std::vector<Index> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;

  template <typename Value>
  Value get(std::string_view key, const Value& fallback) const {
    const auto found = attributes.find(key);
    const Value* value = found == attributes.end() ? nullptr : std::get_if<Value>(&found->second);
    return value != nullptr ? *value : fallback;
  }

  bool has_input(Index position) const {
    return position < std::ssize(inputs) && inputs[position] != unknown;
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
