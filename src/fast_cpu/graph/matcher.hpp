#pragma once

#include <algorithm>

#include "fast_cpu/graph/graph.hpp"
#include "fast_cpu/ops/activation.hpp"
#include "fast_cpu/ops/arithmetic.hpp"

namespace mortar::fast_cpu {

inline bool is_arithmetic(const Node& node, Arithmetic arithmetic) {
  const auto* binary = node.as<Binary>();
  return binary != nullptr && binary->arithmetic == arithmetic;
}

/// Looks at the nodes of one pattern. Constants in it may raise the rank of its result, so the node
/// that replaces it must give at least `least_rank()` axes.
class Matcher {
 public:
  explicit Matcher(const Graph& graph) : graph_(graph) {}

  Match<Activation> activation(ValueId value, Function function) {
    auto found = graph_.match<Activation>(value);
    if (!found || !found->is(function)) return {};
    least_rank_ = std::max(least_rank_, found->least_rank);
    return found;
  }

  /// The input of a function that is neither scaled nor shifted, or `unknown`.
  ValueId argument(ValueId value, Function function) {
    const auto found = activation(value, function);
    return found && found->is_bare(function) ? found.inputs[0] : unknown;
  }

  Match<Binary> binary(ValueId value, Arithmetic arithmetic) const {
    auto found = graph_.match<Binary>(value);
    return found && found->arithmetic == arithmetic ? found : Match<Binary>();
  }

  Index least_rank() const { return least_rank_; }

 private:
  const Graph& graph_;
  Index least_rank_ = 0;
};

}  // namespace mortar::fast_cpu
