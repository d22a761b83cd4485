#pragma once

#include <span>

#include "operators/api.hpp"
#include "operators/definition.hpp"

namespace mortar::detail {

/// Runs the `infer_shapes` of the overload that fits the node, and gives the runtime its results.
void infer_shapes(const OperatorApi& api, std::span<const Operator> overloads,
                  const OrtShapeInferContext* context);

/// The runtime ignores a failure of inference, so it is run again here, where one fails the load.
void check_shapes(const OperatorDefinition& definition, const KernelInfo& node);

}  // namespace mortar::detail
