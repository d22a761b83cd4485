#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fast_cpu/graph/operator.hpp"
#include "fast_cpu/graph/source.hpp"

namespace mortar::fast_cpu {

using NodeId = Index;
using ValueId = Index;
using Values = std::vector<ValueId>;

/// An input of the graph, a constant, or a result of a node.
struct Value {
  Type type = Type::other;
  NodeId producer = unknown;
  std::shared_ptr<const Constant> constant;
  Index source = unknown;  ///< its position in SourceGraph::values, unless a node makes it
};

struct Node {
  std::shared_ptr<Operator> op;
  Values inputs;  ///< `unknown` for one left out
  Values outputs;
  Index origin = unknown;  ///< its position in SourceGraph::nodes
  std::string name;        ///< for messages

  template <typename Kind>
  Kind* as() const {
    return dynamic_cast<Kind*>(op.get());
  }
};

/// The node that makes a value, if its operator is of the kind.
template <typename Kind>
struct Match {
  Kind* op = nullptr;
  Values inputs;

  explicit operator bool() const { return op != nullptr; }
  Kind* operator->() const { return op; }
};

/// A part of a model. Between passes, every node comes after those that it reads.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  Values inputs;
  Values outputs;

  ValueId add_value(Value value);
  ValueId add_constant(Constant constant);
  /// Gives the node a result of each type. Invalidates references to nodes.
  Values add_node(Node node, const std::vector<Type>& results);

  template <typename Kind>
  Match<Kind> match(ValueId value) const {
    if (value == unknown || values[value].producer == unknown) return {};
    const Node& node = nodes[values[value].producer];
    Kind* op = node.as<Kind>();
    return op != nullptr ? Match<Kind>{op, node.inputs} : Match<Kind>{};
  }

  /// How often the elements of each value are read, counting the graph's outputs.
  std::vector<Index> count_uses() const;

  /// For each value, whether a plan needs its contents.
  std::vector<bool> find_planned_contents() const;

  /// Drops the nodes that no output needs, and puts each of the others close before its first use.
  void tidy();
};

}  // namespace mortar::fast_cpu
