#pragma once

#include <string>
#include <vector>

#include <mortar/operator.hpp>

namespace mortar::detail {

struct OperatorDefinition {
  std::string domain;
  std::string type;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  OperatorOptions options;
  KernelMaker make_kernel;

  /// "domain::Type"
  std::string name() const { return domain + "::" + type; }
};

/// Throws unless the two, which have one name, can both be given to a runtime.
void require_overloads(const OperatorDefinition& a, const OperatorDefinition& b);

/// The slot that a node's input or output at `index` fills.
const Slot& slot_at(const std::vector<Slot>& slots, std::size_t index);

}  // namespace mortar::detail
