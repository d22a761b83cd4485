#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "fast_cpu/graph/source.hpp"
#include "fast_cpu/kernels/kernels.hpp"
#include "fast_cpu/plugin/named_runs.hpp"
#include "fast_cpu/plugin/runtime.hpp"

namespace mortar::fast_cpu {

class WorkspacePool;

/// The provider of one session.
class Provider : public OrtEp {
 public:
  /// Throws std::invalid_argument if the options ask for kernels that cannot run here.
  Provider(Runtime runtime, const OrtSessionOptions* options, const OrtLogger* logger);

 private:
  void claim(const OrtGraph* graph, OrtEpGraphSupportInfo* support);
  void compile(const OrtGraph** graphs, const OrtNode** fused, std::size_t count,
               OrtNodeComputeInfo** compiled);
  void watch_runs();

  Runtime ort_;
  Log log_;
  const Kernels* kernels_;  ///< null if none here would beat the runtime's
  std::shared_ptr<WorkspacePool> workspaces_;
  NamedRuns runs_;
  /// What the whole graph showed about the inputs of its parts, which a part alone may not show.
  std::unordered_map<std::string, SourceValue> known_inputs_;
};

}  // namespace mortar::fast_cpu
