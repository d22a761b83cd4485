#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "fast_cpu/dims.hpp"
#include "fast_cpu/graph/source.hpp"

namespace mortar::fast_cpu {

/// Every node has one result, so this names both.
using NodeId = Index;

enum class Op : std::uint8_t {
  input,
  constant,
  conv,
  conv_transpose,
  linear,     ///< a product with constant weights, along the last axis
  matmul,     ///< a product of two computed tensors
  attention,  ///< softmax(factor * query * key [+ mask]) * value; inputs in the order q, k, v, mask
  max_pool,
  average_pool,
  resize,
  mean,  ///< over neighbouring axes, which it keeps
  softmax,
  layer_norm,
  unary,  ///< its epilogue and nothing else
  binary,
  transpose,
  reshape,
  flatten,
  squeeze,
  unsqueeze,
  concat,
  slice,  ///< inputs: data, starts, ends
  split,  ///< one piece of a Split
  gather,
  shape,
  cast,
};

enum class Padding : std::uint8_t { given, same_upper, same_lower };

/// A sliding window along one axis.
struct Window {
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad_before = 0;
  Index pad_after = 0;
  Padding padding = Padding::given;
  bool rounds_up = false;

  bool is_pointwise() const { return size == 1 && stride == 1 && pad_before + pad_after == 0; }
  bool operator==(const Window&) const = default;
};

/// Constant weights stay where the runtime holds them until they are packed. What the passes fold
/// in is kept beside them.
struct Weights {
  const float* data = nullptr;
  Index outputs = 0;
  Index inputs = 0;  ///< of one group
  Index groups = 1;
  bool inputs_first = false;  ///< stored as [inputs][outputs], not [outputs][inputs]
  std::vector<float> scales;  ///< one for each output; empty means ones
  std::vector<float> bias;    ///< one for each output
};

enum class Coordinates : std::uint8_t { asymmetric, half_pixel, pytorch_half_pixel, align_corners };
enum class Sampling : std::uint8_t { floor, ceil, round_down, round_up, linear };

struct Resampling {
  Coordinates coordinates = Coordinates::asymmetric;
  Sampling sampling = Sampling::floor;
  std::array<float, 2> scales{};
  std::array<Index, 2> sizes{};  ///< used if the scales are zero
};

struct Node {
  Op op = Op::input;
  std::vector<NodeId> inputs;
  Index rank = unknown;
  Type type = Type::float32;
  std::string name;  ///< for messages

  Epilogue epilogue;                        ///< of the nodes for which has_epilogue() holds
  Arithmetic arithmetic = Arithmetic::add;  ///< binary
  Dims axes;                                ///< never negative; the order, for a transpose
  Dims steps;                               ///< slice
  Dims sizes;                               ///< split: of all the pieces, `unknown` if equal
  Index piece = 0;                          ///< split
  bool allows_zero = false;                 ///< reshape
  std::array<Window, 2> windows;            ///< convolutions and pools: vertical, horizontal
  bool counts_padding = false;              ///< average_pool
  Weights weights;                          ///< convolutions, linear, layer_norm
  Resampling resampling;                    ///< resize
  float epsilon = 0;                        ///< layer_norm
  float factor = 1;                         ///< attention
  std::vector<Dims> orders;  ///< matmul, attention: which axis of ONNX's each stored axis is

  Dims dims;  ///< of a float constant; of a convolution, those that the model states
  std::span<const float> floats;  ///< of a float constant
  std::shared_ptr<const std::vector<float>> owned_floats;
  /// Integer nodes hold shapes, and have rank 0 or 1. These are a constant's values; of any other
  /// node's, only their number is meaningful.
  Dims integers;

  bool is_integer() const { return type != Type::float32; }
  bool has_epilogue() const;
  bool is(Function function) const { return op == Op::unary && epilogue.function == function; }
  bool is(Arithmetic kind) const { return op == Op::binary && arithmetic == kind && !is_integer(); }
};

Node float_constant(Dims dims, std::vector<float> values);
Node integer_constant(Dims values);
Node unary_node(NodeId input, Index rank, const Epilogue& epilogue);

/// A part of a model. Between passes, every node comes after its inputs.
struct Graph {
  std::vector<Node> nodes;
  std::vector<NodeId> inputs;
  std::vector<NodeId> outputs;

  Node& operator[](NodeId id) { return nodes[id]; }
  const Node& operator[](NodeId id) const { return nodes[id]; }
  Index size() const { return std::ssize(nodes); }

  /// Invalidates references to nodes.
  NodeId add(Node node);

  /// How often each node is read, counting the graph's outputs.
  std::vector<Index> count_uses() const;

  /// Drops the nodes that no output needs, and puts each of the others close before its first use.
  void tidy();
};

}  // namespace mortar::fast_cpu
