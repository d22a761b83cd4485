#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "fast_cpu/graph/graph.hpp"

namespace mortar::fast_cpu {

/// What a rule in ops/ sees of one ONNX node. Each function that cannot give what it is asked for
/// declines the node, with the reason that the user reads.
class Import {
 public:
  const SourceNode& node() const { return stand_in_ ? *stand_in_ : *node_; }
  bool has_input(Index position) const { return node().has_input(position); }
  template <typename Content>
  Content get(std::string_view attribute, const Content& fallback) const {
    return node().get(attribute, fallback);
  }
  bool is_set(std::string_view attribute, bool otherwise = false) const {
    return get<Index>(attribute, otherwise ? 1 : 0) != 0;
  }

  [[noreturn]] static void decline(const std::string& reason);
  static void require(bool condition, const char* reason) {
    if (!condition) decline(reason);
  }

  /// Of any type whose elements have addresses. What the model holds as float16 may come as that
  /// or as float32, and a result may be either too.
  ValueId input(Index position);
  /// Turns float16 into float32, if only that is among the types.
  ValueId input(Index position, std::initializer_list<Type> types);
  /// `unknown` if the node leaves it out.
  ValueId optional(Index position, std::initializer_list<Type> types) {
    return has_input(position) ? input(position, types) : unknown;
  }
  ValueId floats(Index position) { return input(position, {Type::float32}); }
  ValueId integers(Index position) { return input(position, {Type::int64, Type::int32}); }
  /// From the attribute of early opsets, or the input of later ones. `unknown` if there is neither.
  ValueId list(std::string_view attribute, Index position);

  /// Floats that the operator reads a few at a time. Even a large constant is worth copying.
  ValueId table(Index position);
  /// Turns float16 into float32 or back, if the value is the one and `type` the other.
  ValueId in_precision(ValueId value, Type type);

  /// Null unless the input is a constant. It is float32 in place of float16.
  std::shared_ptr<const Constant> constant(Index position) const;
  /// Constant floats that the operator packs, of any size. `role` names them in the reason.
  std::shared_ptr<const Constant> weights(Index position, std::string_view role) const;

  /// Translates the node as one of `op` with these inputs, and with these attributes besides its
  /// own.
  Values as(const std::string& op, Values inputs, decltype(SourceNode::attributes) attributes = {});

  Graph& graph() { return graph_; }
  Type type_of(ValueId value) const { return graph_.values[value].type; }
  ValueId add(Constant constant) { return graph_.add_constant(std::move(constant)); }
  ValueId number(float value) { return add(float_constant({}, {value})); }

  /// Adds a node with one result, which has the first input's type unless told otherwise.
  template <typename Kind>
  ValueId emit(Kind op, Values inputs, std::optional<Type> result = {}) {
    const Type type = result ? *result : type_of(inputs[0]);
    return emit(std::make_shared<Kind>(std::move(op)), std::move(inputs), std::vector{type})[0];
  }
  Values emit(std::shared_ptr<Operator> op, Values inputs, const std::vector<Type>& results);

 private:
  friend class Importer;
  explicit Import(const SourceGraph& source) : source_(source) {}
  ValueId value_for(Index source_value);
  /// The value that an input has become, if that is not simply the source's. Otherwise null.
  const Value* derived(Index position) const;

  const SourceGraph& source_;
  const SourceNode* node_ = nullptr;
  std::optional<SourceNode> stand_in_;  ///< during as(), with values of the graph for inputs
  std::unordered_map<Index, ValueId> values_;
  Graph graph_;
};

/// Translates a node. It returns a value for each output, and may leave out those not asked for.
using Rule = std::function<Values(Import&)>;

/// By SourceNode::op. Each file ops/NAME.cpp adds its own in a function `add_NAME_rules`.
using Rules = std::map<std::string, Rule, std::less<>>;

bool has_rule(std::string_view op);

/// Translates ONNX nodes, one after the other, into the provider's graph.
class Importer {
 public:
  explicit Importer(const SourceGraph& source) : import_(source) {}

  /// Returns why the provider cannot run the node, or nothing if it can. The outputs of a declined
  /// node become inputs of the graph for whatever reads them.
  std::string add(Index node);
  /// Throws std::invalid_argument if add() declines the node.
  void insist_on(Index node);

  /// Every node so far, in the order of the source.
  const Graph& graph() const { return import_.graph_; }
  /// What a source value has become, or `unknown`.
  ValueId find(Index source_value) const {
    const auto found = import_.values_.find(source_value);
    return found == import_.values_.end() ? unknown : found->second;
  }

  /// Ends the import. The arguments are source values.
  Graph finish(const std::vector<Index>& inputs, const std::vector<Index>& outputs);

 private:
  void translate(const SourceNode& node);

  Import import_;
};

}  // namespace mortar::fast_cpu
