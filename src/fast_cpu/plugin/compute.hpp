#pragma once

#include <memory>

#include "fast_cpu/plan/relay.hpp"
#include "fast_cpu/plugin/runtime.hpp"

namespace mortar::fast_cpu {

/// Of the run that this thread is making, if it can be stopped.
inline thread_local const std::atomic<bool>* current_stop_flag = nullptr;

/// What the runtime calls to run one part of a graph.
class CompiledPart : public OrtNodeComputeInfo {
 public:
  CompiledPart(Runtime runtime, Log log, Relay relay, std::shared_ptr<WorkspacePool> workspaces,
               bool flushes_denormals);

 private:
  void compute(OrtKernelContext* context) const;
  void log_stage(const Plan& plan, const Stage& stage, double seconds) const;

  Runtime ort_;
  Log log_;
  bool logs_stages_;
  bool flushes_denormals_;
  Relay relay_;
  std::shared_ptr<WorkspacePool> workspaces_;
};

}  // namespace mortar::fast_cpu
