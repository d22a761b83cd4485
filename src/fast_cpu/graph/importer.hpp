#pragma once

#include <optional>
#include <span>
#include <vector>

#include "fast_cpu/graph/graph.hpp"
#include "fast_cpu/graph/source.hpp"

namespace mortar::fast_cpu {

/// Translates ONNX nodes, one after the other, into the provider's graph.
class Importer {
 public:
  explicit Importer(const SourceGraph& source);

  /// False if the provider cannot run the node in this form. Its outputs then become inputs of the
  /// graph for whatever reads them.
  bool add(const SourceNode& node);

  /// The node for a source value, if one was made.
  const Node* find(Index value) const;

  /// Ends the import. The arguments are source values.
  Graph finish(const std::vector<Index>& inputs, const std::vector<Index>& outputs);

 private:
  /// Each rule returns the node for its first output, or nothing to decline.
  using Result = std::optional<NodeId>;

  Result translate();

  // import_arithmetic.cpp
  Result activation(Epilogue epilogue);
  Result clip();
  Result power();
  Result binary(Arithmetic arithmetic);
  Result batch_norm();
  Result matmul();
  Result gemm();
  Result mean();
  Result softmax();
  Result layer_norm();

  // import_images.cpp
  Result conv();
  Result conv_transpose();
  Result pool(Op op);
  Result global_average();
  Result resize();
  bool read_windows(Node& node, const Dims& size) const;
  bool read_bias(Weights& weights);

  // import_shapes.cpp
  Result transpose();
  Result reshape();
  Result flatten();
  Result squeeze(Op op);
  Result concat();
  Result slice();
  Result split();
  Result gather();
  Result shape();
  Result cast();
  Result shape_math(Node node);

  NodeId node_for(Index value);
  /// The current node's input, if it is a float tensor of known rank or a short list of integers.
  Result operand(Index position);
  Result float_operand(Index position);
  /// A float operand that has, or can be taken to have, four axes.
  Result image_operand();
  const SourceValue* constant(Index position, Type type) const;
  std::span<const float> constant_floats(Index position) const;
  /// From the attribute of early opsets, or else from the constant input of later ones.
  std::optional<Dims> integer_list(std::string_view attribute, Index position) const;
  /// A node that reads `input`, with its rank and type.
  Node following(Op op, NodeId input) const;
  NodeId emit(Node node);

  const SourceGraph& source_;
  const SourceNode* current_ = nullptr;
  std::vector<NodeId> nodes_by_value_;
  Graph graph_;
};

/// Counts negative axes from the end. False if one is out of range or repeated.
bool normalise_axes(Dims& axes, Index rank);

/// Throws std::invalid_argument if a node is not one that Importer::add() accepts.
Graph import_graph(const SourceGraph& source);

}  // namespace mortar::fast_cpu
