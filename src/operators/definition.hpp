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

/// The way into the private parts of the operators' public classes.
struct OperatorAccess {
  static Operator wrap(OperatorDefinition definition) {
    return Operator(std::make_shared<OperatorDefinition>(std::move(definition)));
  }
  static const OperatorDefinition& definition(const Operator& op) { return *op.definition_; }
  static KernelInfo kernel_info(const OperatorApi& api, const OrtKernelInfo* info) {
    return {api, info};
  }
  /// Runs the operator's `infer_shapes`, and returns the shapes that it set.
  static auto infer(const OperatorDefinition& definition, const NodeAttributes& node,
                    std::vector<ValueInfo> inputs) {
    ShapeInference inference(node, std::move(inputs));
    definition.options.infer_shapes(inference);
    return std::move(inference.outputs_);
  }
};

inline const OperatorDefinition& definition_of(const Operator& op) {
  return OperatorAccess::definition(op);
}

/// Throws unless the two, which have one name, can both be given to a runtime.
void require_overloads(const OperatorDefinition& a, const OperatorDefinition& b);

/// The slot that a node's input or output at `index` fills.
const Slot& slot_at(const std::vector<Slot>& slots, std::size_t index);

}  // namespace mortar::detail
