#include "fast_cpu/plugin/compute.hpp"

#include <cmath>
#include <utility>

#include "fast_cpu/plugin/initializers.hpp"
#include "support/float_mode.hpp"

namespace mortar::fast_cpu {

namespace {

/// The session's own threads, or the environment's if it shares those.
class SessionThreads final : public Threads {
 public:
  SessionThreads(Runtime runtime, const OrtKernelContext* context)
      : ort_(runtime), context_(context) {}

  void run(Index count, void (*task)(void*, std::size_t), void* argument) override {
    ort_.check(ort_->KernelContext_ParallelFor(context_, task, count, 0, argument));
  }

 private:
  Runtime ort_;
  const OrtKernelContext* context_;
};

}  // namespace

CompiledPart::CompiledPart(Runtime runtime, Log log, Relay relay,
                           std::shared_ptr<WorkspacePool> workspaces, bool flushes_denormals)
    : OrtNodeComputeInfo{},
      ort_(runtime),
      log_(log),
      logs_stages_(log.shows(ORT_LOGGING_LEVEL_VERBOSE)),
      flushes_denormals_(flushes_denormals),
      relay_(std::move(relay)),
      workspaces_(std::move(workspaces)) {
  ort_version_supported = api_version;
  CreateState = [](OrtNodeComputeInfo* info, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    if (static_cast<const CompiledPart*>(info)->relay_.packed_much()) return_freed_initializers();
    *state = nullptr;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* info, void*, OrtKernelContext* context) {
    const auto& self = *static_cast<const CompiledPart*>(info);
    return self.ort_.guard([&] { self.compute(context); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

void CompiledPart::compute(OrtKernelContext* context) const {
  const std::span<const Type> types = relay_.input_types();
  std::vector<Argument> arguments(types.size());
  for (std::size_t position = 0; position < types.size(); ++position) {
    if (types[position] == Type::other) continue;
    const auto* tensor = ort_.get<const OrtValue*>(ort_->KernelContext_GetInput, context, position);
    arguments[position] = {ort_.describe(tensor).second,
                           ort_.get<const void*>(ort_->GetTensorData, tensor)};
  }
  const auto allocate = [&](Index position, const Dims& dims) {
    auto* tensor = ort_.get<OrtValue*>(ort_->KernelContext_GetOutput, context, position,
                                       dims.data(), dims.size());
    return ort_.get<void*>(ort_->GetTensorMutableData, tensor);
  };

  const detail::FlushDenormals flush(flushes_denormals_);
  SessionThreads threads(ort_, context);
  // A run that fails drops its workspace, whatever state that is in.
  std::unique_ptr<Workspace> workspace = workspaces_->take();
  relay_.run(std::move(arguments), allocate, [&](const Plan& plan, auto inputs, auto outputs) {
    Run run{plan, inputs, outputs, *workspace, threads};
    run.stop = current_stop_flag;
    run.flushes_denormals = flushes_denormals_;
    if (logs_stages_) {
      run.observe = [&](const Stage& stage, double seconds) { log_stage(plan, stage, seconds); };
    }
    execute(run);
  });
  workspaces_->give_back(std::move(workspace));
}

void CompiledPart::log_stage(const Plan& plan, const Stage& stage, double seconds) const {
  std::string line = "stage took " + std::to_string(std::lround(seconds * 1e6)) + " us:";
  for (const Index member : std::vector(stage.members.rbegin(), stage.members.rend())) {
    const Storage& storage = plan.storages[member];
    line += ' ' + *storage.name + ' ' + to_string(storage.step->dims) + ';';
  }
  log_.write(ORT_LOGGING_LEVEL_VERBOSE, line);
}

}  // namespace mortar::fast_cpu
