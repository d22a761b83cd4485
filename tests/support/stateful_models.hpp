#pragma once

#include <mortar/graph.hpp>

namespace mortar::test {

/// Adds each x, float32[batch,2], to the state "total", which comes back as "next". "before" is
/// minus the total so far.
inline Graph running_total_model() {
  Graph graph;
  const std::vector<Dimension> rows{"batch", 2};
  const GraphValue total = graph.input("total", ElementType::float32, rows);
  const GraphValue x = graph.input("x", ElementType::float32, rows);
  graph.output("next", graph.node("Add", {total, x}), ElementType::float32, rows);
  graph.output("before", graph.node("Neg", {total}), ElementType::float32, rows);
  return graph;
}

/// Appends each x, float32[batch,new], to a cache with the usual names. "seen" is minus all of it.
inline Graph growing_cache_model() {
  Graph graph;
  const GraphValue x = graph.input("x", ElementType::float32, {"batch", "new"});
  const GraphValue past = graph.input("past_key_values.0", ElementType::float32, {"batch", "old"});
  const GraphValue all = graph.node("Concat", {past, x}, {{"axis", 1}});
  graph.output("seen", graph.node("Neg", {all}), ElementType::float32, {"batch", "all"});
  graph.output("present.0", all, ElementType::float32, {"batch", "all"});
  return graph;
}

}  // namespace mortar::test
