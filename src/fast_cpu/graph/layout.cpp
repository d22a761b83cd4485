#include <algorithm>
#include <map>
#include <utility>

#include "fast_cpu/graph/passes.hpp"

namespace mortar::fast_cpu {

namespace {

const Dims channels_last{0, 2, 3, 1};

/// A tensor of the new graph, whose axis `i` is axis `order[i]` of the model's tensor.
struct Stored {
  NodeId id = unknown;
  Dims order;
};

Node transposed_constant(const Node& constant, const Dims& axes) {
  const Dims padded = with_rank(constant.dims, std::ssize(axes));
  const Dims dims = permuted(padded, axes);
  const Dims strides = permuted(dense_strides(padded), axes);
  std::vector<float> values(constant.floats.size());
  for (Index position = 0; position < std::ssize(values); ++position) {
    Index source = 0;
    Index rest = position;
    for (Index axis = std::ssize(dims) - 1; axis >= 0; --axis) {
      source += rest % dims[axis] * strides[axis];
      rest /= dims[axis];
    }
    values[position] = constant.floats[source];
  }
  return float_constant(dims, std::move(values));
}

Dims with_axis_last(Index rank, Index axis) {
  Dims order = identity_order(rank);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return order;
}

class Layouts {
 public:
  Graph apply(Graph& graph) {
    result_.nodes.reserve(graph.nodes.size());
    for (Node& node : graph.nodes) stored_.push_back(place(std::move(node)));
    for (const NodeId input : graph.inputs) result_.inputs.push_back(stored_[input].id);
    for (const NodeId output : graph.outputs) result_.outputs.push_back(plain(output));
    result_.tidy();
    return std::move(result_);
  }

 private:
  Stored place(Node node) {
    switch (node.op) {
      case Op::conv:
      case Op::conv_transpose:
      case Op::max_pool:
      case Op::average_pool:
      case Op::resize: return emit(std::move(node), channels_last);
      case Op::transpose: {
        const Stored& input = stored_[node.inputs[0]];
        return {input.id, permuted(inverse_order(node.axes), input.order)};
      }
      case Op::matmul:
      case Op::attention: return place_product(std::move(node));
      case Op::shape: {
        const Stored& input = stored_[node.inputs[0]];
        node.axes = permuted(inverse_order(input.order), node.axes);
        node.inputs = {input.id};
        return {result_.add(std::move(node)), {0}};
      }
      case Op::input:
      case Op::constant:
      case Op::gather:
      case Op::cast:
      case Op::reshape:
      case Op::flatten:
      case Op::squeeze:
      case Op::unsqueeze: return emit_plain(std::move(node));
      default: break;
    }
    if (node.is_integer()) return emit_plain(std::move(node));
    const Dims order = order_for(node);
    node.axes = permuted(inverse_order(order), node.axes);
    if (node.op == Op::mean) return place_mean(std::move(node), order);
    return emit(std::move(node), order);
  }

  /// An image is averaged along its rows first, which threads can share.
  Stored place_mean(Node node, const Dims& order) {
    std::ranges::sort(node.axes);
    if (order != channels_last || node.axes != Dims{1, 2}) return emit(std::move(node), order);
    Node down = node;
    node.axes = {2};
    down.axes = {1};
    down.inputs = {emit(std::move(node), order).id};
    return {result_.add(std::move(down)), order};
  }

  /// The order of the node's inputs, if it can work in that.
  Dims order_for(const Node& node) const {
    Dims order = shared_order(node);
    if (node.op == Op::softmax || node.op == Op::layer_norm || node.op == Op::linear) {
      const Index axis = node.op == Op::softmax ? node.axes[0] : node.rank - 1;
      if (order.back() != axis) return with_axis_last(node.rank, axis);
    } else if (node.op == Op::mean) {
      const auto [first, last] = std::ranges::minmax(permuted(inverse_order(order), node.axes));
      if (last - first + 1 != std::ssize(node.axes)) return identity_order(node.rank);
    }
    return order;
  }

  Dims shared_order(const Node& node) const {
    std::vector<Dims> orders;
    for (const NodeId input : node.inputs) {
      const Node& operand = result_[stored_[input].id];
      if (operand.op == Op::constant || operand.is_integer()) continue;
      if (operand.rank != node.rank) return identity_order(node.rank);
      orders.push_back(stored_[input].order);
    }
    if (std::ranges::count(orders, channels_last) > 0) return channels_last;
    const bool agree =
        !orders.empty() && std::ranges::count(orders, orders[0]) == std::ssize(orders);
    return agree ? orders[0] : identity_order(node.rank);
  }

  /// Products read their operands through strides. Only the left one and the mask need their rows
  /// to be contiguous.
  Stored place_product(Node node) {
    for (std::size_t position = 0; position < node.inputs.size(); ++position) {
      Stored input = stored_[node.inputs[position]];
      const Index rank = std::ssize(input.order);
      if ((position == 0 || position == 3) && rank > 0 && input.order.back() != rank - 1) {
        input = {plain(node.inputs[position]), identity_order(rank)};
      }
      node.inputs[position] = input.id;
      node.orders.push_back(input.order);
    }
    const Index rank = node.rank;
    return {result_.add(std::move(node)), identity_order(rank)};
  }

  Stored emit(Node node, const Dims& order) {
    if (std::ranges::is_sorted(order)) return emit_plain(std::move(node));
    for (NodeId& input : node.inputs) {
      input = result_[stored_[input].id].is_integer() ? stored_[input].id : arranged(input, order);
    }
    return {result_.add(std::move(node)), order};
  }

  Stored emit_plain(Node node) {
    for (NodeId& input : node.inputs) input = plain(input);
    const Index rank = std::max<Index>(node.rank, 0);
    return {result_.add(std::move(node)), identity_order(rank)};
  }

  NodeId plain(NodeId original) {
    return arranged(original, identity_order(std::ssize(stored_[original].order)));
  }

  /// The model's tensor `original`, stored in `order`. Only a constant may have fewer axes.
  NodeId arranged(NodeId original, const Dims& order) {
    const Stored& stored = stored_[original];
    const Index missing = std::ssize(order) - std::ssize(stored.order);
    Dims current = identity_order(missing);
    for (const Index axis : stored.order) current.push_back(axis + missing);
    if (current == order) return stored.id;
    const Dims axes = permuted(inverse_order(current), order);
    const auto [entry, is_new] = transposes_.try_emplace({stored.id, axes});
    if (is_new) {
      const Node& input = result_[stored.id];
      entry->second = result_.add(input.op == Op::constant ? transposed_constant(input, axes)
                                                           : Node{.op = Op::transpose,
                                                                  .inputs = {stored.id},
                                                                  .rank = input.rank,
                                                                  .name = "change of layout",
                                                                  .axes = axes});
    }
    return entry->second;
  }

  Graph result_;
  std::vector<Stored> stored_;
  std::map<std::pair<NodeId, Dims>, NodeId> transposes_;
};

}  // namespace

void assign_layouts(Graph& graph) { graph = Layouts().apply(graph); }

}  // namespace mortar::fast_cpu
