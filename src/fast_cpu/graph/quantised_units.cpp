#include "fast_cpu/graph/quantised_units.hpp"

#include <algorithm>
#include <array>

#include "fast_cpu/kernels/dots.hpp"

namespace mortar::fast_cpu {

namespace {

bool dequantises(const SourceNode& node) { return node.op.ends_with("DequantizeLinear"); }

bool quantises(const SourceNode& node) {
  return node.op == "QuantizeLinear" || node.op == "com.microsoft.QuantizeLinear";
}

/// The readers could end up in different parts, and only the node's own would see a constant.
bool shares_dequantised_constant(const SourceGraph& source, const Links& links, Index node) {
  const SourceNode& found = source.nodes[node];
  if (!dequantises(found) || !found.has_input(0) || !found.has_output(0) ||
      source.values[found.inputs[0]].constant == nullptr) {
    return false;
  }
  const Dims& readers = links.readers[found.outputs[0]];
  return std::ranges::any_of(readers, [&](Index reader) { return reader != readers[0]; });
}

}  // namespace

std::string why_not_quantised(const SourceGraph& source, const Links& links, Index node) {
  const SourceNode& found = source.nodes[node];
  const auto says = [&](const char* word) { return found.op.find(word) != std::string::npos; };
  const Allowance& allowance = found.allowance;
  if (allowance.dots != nullptr && allowance.dots->trails_runtime && allowance.if_faster &&
      std::ranges::any_of(
          std::array{"uantize", "Integer", "NBits", "QLinear", "QGemm", "QAttention"}, says)) {
    return "on this processor, the runtime has better instructions for quantised models";
  }
  return shares_dequantised_constant(source, links, node) ? "several nodes read its constant" : "";
}

void keep_quantised_units_whole(const SourceGraph& source, const Links& links,
                                std::vector<std::string>& reasons) {
  const auto leave = [&](Index node, Index with, const char* where) {
    if (!reasons[node].empty()) return;
    reasons[node] = "the runtime fuses it with the " + source.nodes[with].op + where;
  };
  for (Index node = 0; node < std::ssize(reasons); ++node) {
    if (reasons[node].empty() || quantises(source.nodes[node])) continue;
    bool is_unit = false;
    for (const Index producer : links.before[node]) {
      if (!dequantises(source.nodes[producer])) continue;
      is_unit = true;
      if (std::ranges::count(links.after[producer], node) == std::ssize(links.after[producer])) {
        leave(producer, node, " after it");
      }
    }
    if (!is_unit) continue;
    Index last = node;
    for (bool has_ended = false; !has_ended && links.after[last].size() == 1;) {
      const Index next = links.after[last][0];
      const SourceNode& reader = source.nodes[next];
      has_ended = reader.op != "Relu" && reader.op != "Clip";
      if (!has_ended || quantises(reader)) leave(next, node, " before it");
      last = next;
    }
  }
}

}  // namespace mortar::fast_cpu
