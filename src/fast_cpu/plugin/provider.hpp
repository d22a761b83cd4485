#pragma once

#include <memory>
#include <set>

#include "fast_cpu/plugin/account.hpp"
#include "fast_cpu/plugin/named_runs.hpp"
#include "fast_cpu/plugin/runtime.hpp"
#include "fast_cpu/plugin/settings.hpp"

namespace mortar::fast_cpu {

class WeightStore;
class WorkspacePool;

/// The provider of one session.
class Provider : public OrtEp {
 public:
  /// Throws std::invalid_argument if the options cannot be followed. `release` is the runtime's: 25
  /// for 1.25.
  Provider(Runtime runtime, int release, const OrtSessionOptions* options, const OrtLogger* logger);

 private:
  void claim(const OrtGraph* graph, OrtEpGraphSupportInfo* support);
  void compile(const OrtGraph** graphs, const OrtNode** fused, std::size_t count,
               OrtNodeComputeInfo** compiled);
  void allow_precision(SourceGraph& source) const;
  void watch_runs();

  Runtime ort_;
  Log log_;
  Settings settings_;
  bool takes_bodies_;
  Account account_;
  std::shared_ptr<WorkspacePool> workspaces_;
  /// The runtime compiles each body on its own, and the branches of a decoder share their weights.
  std::shared_ptr<WeightStore> store_of_bodies_;
  /// The results of the nodes that stay exact. Only a whole graph shows which those are.
  std::set<std::string> sensitive_;
  NamedRuns runs_;
};

}  // namespace mortar::fast_cpu
