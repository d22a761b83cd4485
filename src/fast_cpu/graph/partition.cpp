#include "fast_cpu/graph/partition.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/graph/passes.hpp"

namespace mortar::fast_cpu {

namespace {

class DisjointSets {
 public:
  explicit DisjointSets(Index count) : parents_(identity_order(count)) {}

  Index root(Index member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void join(Index first, Index second) { parents_[root(first)] = root(second); }

 private:
  Dims parents_;
};

/// The number of constant weights, if the node is a matrix product.
Index matrix_size(const SourceGraph& source, const SourceNode& node) {
  if ((node.op != "MatMul" && node.op != "Gemm") || !node.has_input(1)) return 0;
  const SourceValue& matrix = source.values[node.inputs[1]];
  return matrix.read ? element_count(matrix.dims) : 0;
}

/// The runtime frees its copy of the weights only after the provider has packed them all. Large
/// matrices would raise the peak of memory by their size, and gain little.
bool has_too_many_matrices(const SourceGraph& source) {
  constexpr Index most_weights = (Index{64} << 20) / sizeof(float);
  Index weights = 0;
  for (const SourceNode& node : source.nodes) weights += matrix_size(source, node);
  return weights > most_weights;
}

/// The provider flushes denormals, which would turn these guards against zero into zero.
bool reads_a_denormal(const SourceGraph& source, const SourceNode& node) {
  const auto is_denormal_constant = [&](Index input) {
    if (input == unknown) return false;
    const SourceValue& value = source.values[input];
    return value.read && value.type == Type::float32 && element_count(value.dims) == 1 &&
           std::fpclassify(*static_cast<const float*>(value.read())) == FP_SUBNORMAL;
  };
  return std::ranges::any_of(node.inputs, is_denormal_constant);
}

/// For each value, whether such a guard made it, so that it may be denormal itself.
std::vector<bool> find_guarded(const SourceGraph& source) {
  std::vector<bool> guarded(source.values.size());
  for (const SourceNode& node : source.nodes) {
    if (!reads_a_denormal(source, node)) continue;
    for (const Index output : node.outputs) {
      if (output != unknown) guarded[output] = true;
    }
  }
  return guarded;
}

bool needs_denormals(const SourceGraph& source, const SourceNode& node,
                     const std::vector<bool>& guarded) {
  const auto takes_its_log = [&](const SourceNode& reader) {
    return reader.op == "Log" && reader.inputs == node.outputs;
  };
  if (node.op == "Softmax") return std::ranges::any_of(source.nodes, takes_its_log);
  const auto is_guarded = [&](Index input) { return input != unknown && guarded[input]; };
  return reads_a_denormal(source, node) || std::ranges::any_of(node.inputs, is_guarded);
}

std::vector<bool> find_supported(SourceGraph& source) {
  Importer importer(source);
  std::vector<bool> supported;
  supported.reserve(source.nodes.size());
  const std::vector<bool> guarded = find_guarded(source);
  const bool leaves_matrices = has_too_many_matrices(source);
  for (const SourceNode& node : source.nodes) {
    const bool is_left = (leaves_matrices && matrix_size(source, node) > 0) ||
                         needs_denormals(source, node, guarded);
    supported.push_back(!is_left && importer.add(node));
  }
  for (Index value = 0; value < std::ssize(source.values); ++value) {
    const Node* node = importer.find(value);
    SourceValue& known = source.values[value];
    if (node == nullptr || node->rank == unknown || known.read) continue;
    if (known.rank != node->rank) known.dims.assign(node->rank, unknown);
    known.rank = node->rank;
    known.type = node->type;
    if (node->is_integer() && node->rank == 1) known.dims = {std::ssize(node->integers)};
  }
  return supported;
}

/// A node's round counts how often the longest path to it left the provider. Nodes of one round
/// have no path between them through the runtime, so those that are connected form a part.
std::vector<Part> connected_parts(const SourceGraph& source, const std::vector<bool>& supported) {
  const Index count = std::ssize(source.nodes);
  std::vector<Index> producers(source.values.size(), unknown);
  std::vector<Index> rounds(count, 0);
  DisjointSets sets(count);
  for (Index node = 0; node < count; ++node) {
    std::vector<Index> before;
    for (const Index input : source.nodes[node].inputs) {
      if (input != unknown && producers[input] != unknown) before.push_back(producers[input]);
    }
    for (const Index producer : before) {
      const bool leaves = supported[producer] && !supported[node];
      rounds[node] = std::max(rounds[node], rounds[producer] + (leaves ? 1 : 0));
    }
    for (const Index producer : before) {
      if (supported[node] && supported[producer] && rounds[producer] == rounds[node]) {
        sets.join(producer, node);
      }
    }
    for (const Index output : source.nodes[node].outputs) {
      if (output != unknown) producers[output] = node;
    }
  }
  std::map<Index, Part> by_root;
  for (Index node = 0; node < count; ++node) {
    if (supported[node]) by_root[sets.root(node)].push_back(node);
  }
  std::vector<Part> parts;
  parts.reserve(by_root.size());
  for (auto& [root, part] : by_root) parts.push_back(std::move(part));
  return parts;
}

Index count_ops(const SourceGraph& source, const Part& part, std::string_view op) {
  return std::ranges::count_if(part, [&](Index node) { return source.nodes[node].op == op; });
}

/// Whether the part is a whole encoder. Taking pieces of a transformer would only keep the runtime
/// from its own fusions, and it has better kernels for a decoder's one token at a time.
bool is_whole_encoder(const SourceGraph& source, const Part& part) {
  const Index softmaxes = count_ops(source, part, "Softmax");
  const Part everything = identity_order(std::ssize(source.nodes));
  if (softmaxes == 0 || softmaxes != count_ops(source, everything, "Softmax")) return false;
  Importer importer(source);
  for (const Index node : part) importer.add(source.nodes[node]);
  std::vector<Index> products;
  for (const Index node : part) {
    if (source.nodes[node].op == "MatMul") products.push_back(source.nodes[node].outputs[0]);
  }
  Graph graph = importer.finish({}, products);
  fold_scalars(graph);
  fuse_blocks(graph);
  bool attends = false;
  for (const Node& node : graph.nodes) {
    if (node.op != Op::attention) continue;
    // Values that were passed in, or appended to some that were, are a decoder's cache.
    const Op values = graph[node.inputs[2]].op;
    if (values == Op::concat || values == Op::input) return false;
    attends = true;
  }
  return attends;
}

bool is_worth_taking(const SourceGraph& source, const Part& part) {
  return count_ops(source, part, "Conv") + count_ops(source, part, "ConvTranspose") > 0 ||
         is_whole_encoder(source, part);
}

}  // namespace

std::vector<Part> choose_parts(SourceGraph& source) {
  std::vector<Part> parts = connected_parts(source, find_supported(source));
  std::erase_if(parts, [&](const Part& part) { return !is_worth_taking(source, part); });
  return parts;
}

}  // namespace mortar::fast_cpu
