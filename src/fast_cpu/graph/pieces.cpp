#include "fast_cpu/graph/pieces.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "fast_cpu/graph/links.hpp"

namespace mortar::fast_cpu {

namespace {

bool attends(const SourceNode& node) { return node.op.ends_with("Attention"); }

bool multiplies(const SourceNode& node) {
  return attends(node) || std::ranges::any_of(std::array{"MatMul", "Gemm", "Conv"}, [&](auto word) {
           return node.op.find(word) != std::string::npos;
         });
}

/// What a value follows from.
struct Lineage {
  bool grows = false;          ///< its shape follows the length of a cache
  bool counts = false;         ///< it is worked out from such a length, as masks and positions are
  bool is_activation = false;  ///< its elements come from a product's
  bool is_early = true;        ///< no product is before it, not even for the sake of a shape
};

/// Finds the nodes whose plans depend on the length of a cache.
class Survey {
 public:
  Survey(const SourceGraph& part, const Links& links)
      : part_(part), links_(links), values_(part.values.size()), nodes_(part.nodes.size()) {
    for (const SourceNode& node : part.nodes) {
      if (!appends(node)) continue;
      for (const Index input : node.inputs) {
        if (const Index cache = given(input); cache != unknown) values_[cache].grows = true;
      }
    }
    for (Index node = 0; node < std::ssize(nodes_); ++node) follow(node);
    for (Index node = std::ssize(nodes_) - 1; node >= 0; --node) {
      nodes_[node].counts |= serves_varying(node);
    }
  }

  bool varies(Index node) const {
    const Lineage& lineage = nodes_[node];
    return lineage.grows || (lineage.counts && !lineage.is_activation);
  }

 private:
  void follow(Index id) {
    const SourceNode& node = part_.nodes[id];
    Lineage& joined = nodes_[id];
    Index growing = 0;
    for (const Index input : node.inputs) {
      if (input == unknown) continue;
      const Lineage& lineage = values_[input];
      growing += lineage.grows ? 1 : 0;
      joined.counts |= lineage.counts;
      joined.is_activation |= lineage.is_activation;
      joined.is_early &= lineage.is_early;
    }
    joined.grows = growing > 0 || appends(node);
    joined.is_activation |= multiplies(node);
    joined.is_early &= !multiplies(node);

    Lineage made = joined;
    made.counts &= !made.is_activation;
    if (node.op == "Shape") {
      made = {.counts = made.counts || made.grows, .is_early = made.is_early};
      joined.counts = made.counts;
      joined.is_activation = false;
    }
    for (const Index output : node.outputs) {
      if (output != unknown) values_[output] = made;
    }
    // Weighing the values sums the length away.
    if ((attends(node) || (multiplies(node) && growing > 1)) && node.has_output(0)) {
      values_[node.outputs[0]].grows = false;
    }
  }

  /// Whether the node makes the next step's cache from this one's.
  bool appends(const SourceNode& node) const {
    if (attends(node)) return node.has_output(1) || node.op.ends_with("GroupQueryAttention");
    return node.op == "Concat" && node.has_output(0) && given(node.inputs[0]) != unknown &&
           is_returned(node.outputs[0]);
  }

  /// The part's input that the value is, or is a cast of. Otherwise `unknown`.
  Index given(Index value) const {
    if (value == unknown || part_.values[value].constant != nullptr) return unknown;
    const Index producer = links_.producers[value];
    if (producer == unknown) return value;
    return part_.nodes[producer].op == "Cast" ? given(part_.nodes[producer].inputs[0]) : unknown;
  }

  bool is_returned(Index value) const {
    const auto leaves = [&](Index some) {
      return some != unknown && std::ranges::count(links_.readers[some], unknown) > 0;
    };
    return leaves(value) || std::ranges::any_of(links_.readers[value], [&](Index reader) {
             const SourceNode& node = part_.nodes[reader];
             return node.op == "Cast" && leaves(node.outputs[0]);
           });
  }

  /// A mask comes from an input that grows too, and shapes are best worked out where they are used.
  bool serves_varying(Index node) const {
    const auto is_varying = [&](Index reader) { return varies(reader); };
    const Dims& readers = links_.after[node];
    if (nodes_[node].is_early) return std::ranges::any_of(readers, is_varying);
    return part_.nodes[node].op != "Shape" && !readers.empty() &&
           std::ranges::all_of(readers, is_varying);
  }

  const SourceGraph& part_;
  const Links& links_;
  std::vector<Lineage> values_;
  std::vector<Lineage> nodes_;
};

/// Numbers each node's piece. The odd ones vary.
Dims assign_turns(const SourceGraph& part, const Links& links) {
  const Survey survey(part, links);
  const Index count = std::ssize(part.nodes);
  const auto change = [&](Index from, Index to) {
    return survey.varies(from) == survey.varies(to) ? 0 : 1;
  };
  Dims turns(count);
  for (Index node = 0; node < count; ++node) {
    turns[node] = survey.varies(node) ? 1 : 0;
    for (const Index producer : links.before[node]) {
      turns[node] = std::max(turns[node], turns[producer] + change(producer, node));
    }
  }
  // Work waits for its readers, since a view cannot be handed over without a copy.
  for (Index node = count - 1; node >= 0; --node) {
    if (links.after[node].empty()) continue;
    turns[node] = count + 1;
    for (const Index reader : links.after[node]) {
      turns[node] = std::min(turns[node], turns[reader] - change(node, reader));
    }
  }
  // A shape is cheaper to hand over than its tensor.
  for (Index node = 0; node < count; ++node) {
    if (part.nodes[node].op == "Shape" && !links.before[node].empty()) {
      turns[node] = turns[links.before[node][0]];
    }
  }
  return turns;
}

bool are_equal(const Constant& first, const Constant& second) {
  constexpr Index most_compared_bytes = 1024;
  if (&first == &second) return true;
  if (first.type != second.type || first.dims != second.dims) return false;
  if (first.bytes() == 0 || first.bytes() > most_compared_bytes) return first.bytes() == 0;
  const Bytes elements = first.read();
  return std::equal(elements.get(), elements.get() + first.bytes(), second.read().get());
}

bool are_equal(const Attribute& first, const Attribute& second) {
  return first.index() == second.index() &&
         std::visit(
             [&]<typename Content>(const Content& content) {
               if constexpr (std::is_same_v<Content, Constant>) {
                 return are_equal(content, std::get<Content>(second));
               } else {
                 return content == std::get<Content>(second);
               }
             },
             first);
}

bool are_twins(const SourceGraph& part, const Piece& first, const Piece& second) {
  std::map<Index, Index> counterparts;
  const auto corresponds = [&](Index one, Index other) {
    if (one == unknown || other == unknown) return one == other;
    const SourceValue& left = part.values[one];
    const SourceValue& right = part.values[other];
    if (left.constant != nullptr || right.constant != nullptr) {
      return left.constant && right.constant && are_equal(*left.constant, *right.constant);
    }
    return left.type == right.type && counterparts.try_emplace(one, other).first->second == other;
  };
  const auto is_same_attribute = [](const auto& one, const auto& other) {
    return one.first == other.first && are_equal(one.second, other.second);
  };
  const auto is_same_node = [&](Index one, Index other) {
    const SourceNode& left = part.nodes[one];
    const SourceNode& right = part.nodes[other];
    return left.op == right.op && left.version == right.version &&
           std::ranges::equal(left.attributes, right.attributes, is_same_attribute) &&
           std::ranges::equal(left.inputs, right.inputs, corresponds) &&
           std::ranges::equal(left.outputs, right.outputs, corresponds);
  };
  return std::ranges::equal(first.inputs, second.inputs, corresponds) &&
         std::ranges::equal(first.nodes, second.nodes, is_same_node) &&
         std::ranges::equal(first.outputs, second.outputs, corresponds);
}

/// Lists the edges in the order in which the nodes meet them, which twins share.
void find_edges(const SourceGraph& part, const Links& links, Piece& piece) {
  const auto is_outside = [&](Index node) {
    return !std::ranges::binary_search(piece.nodes, node);
  };
  for (const Index node : piece.nodes) {
    for (const Index input : part.nodes[node].inputs) {
      if (input != unknown && part.values[input].constant == nullptr &&
          is_outside(links.producers[input]) && std::ranges::count(piece.inputs, input) == 0) {
        piece.inputs.push_back(input);
      }
    }
    for (const Index output : part.nodes[node].outputs) {
      if (output != unknown && std::ranges::any_of(links.readers[output], is_outside)) {
        piece.outputs.push_back(output);
      }
    }
  }
}

}  // namespace

std::vector<Piece> cut_around_caches(const SourceGraph& part) {
  const Links links(part);
  const Dims turns = assign_turns(part, links);
  std::map<Index, Piece> by_turn;
  for (Index node = 0; node < std::ssize(turns); ++node) by_turn[turns[node]].nodes.push_back(node);
  if (by_turn.size() < 2) return {{identity_order(std::ssize(turns)), part.inputs, part.outputs}};

  std::vector<Piece> pieces;
  for (auto& [turn, piece] : by_turn) {
    find_edges(part, links, piece);
    for (Index earlier = 0; turn % 2 == 1 && earlier < std::ssize(pieces); ++earlier) {
      if (piece.twin == unknown && are_twins(part, pieces[earlier], piece)) piece.twin = earlier;
    }
    pieces.push_back(std::move(piece));
  }
  return pieces;
}

}  // namespace mortar::fast_cpu
