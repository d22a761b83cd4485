#pragma once

#include "operators/api.hpp"
#include "operators/definition.hpp"

namespace mortar::detail {

/// One node's kernel, with what is known of the node at load so that no run has to ask.
struct KernelNode {
  KernelNode(const OperatorApi& runtime, const OperatorDefinition& definition,
             const KernelInfo& info);

  OrtStatus* compute(OrtKernelContext* context) const noexcept;

  const OperatorApi api;
  const ErasedKernel kernel;
  const std::string name;
  const bool on_host;
  /// `undefined` where the node omits one.
  std::vector<ElementType> inputs;
  std::vector<ElementType> outputs;
  /// What `KernelContext::allocated_` must come to.
  std::uint64_t wanted_outputs = 0;
  /// Numbers on the host, few outputs, nothing omitted and a recent runtime: the short way serves.
  bool is_plain = false;
};

}  // namespace mortar::detail
