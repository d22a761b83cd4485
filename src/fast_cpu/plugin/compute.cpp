#include "fast_cpu/plugin/compute.hpp"

#include <cmath>
#include <utility>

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

Dims shape_of(Runtime ort, const OrtValue* tensor) {
  const auto release = [&](OrtTensorTypeAndShapeInfo* info) {
    ort->ReleaseTensorTypeAndShapeInfo(info);
  };
  const std::unique_ptr<OrtTensorTypeAndShapeInfo, decltype(release)> info(
      ort.get<OrtTensorTypeAndShapeInfo*>(ort->GetTensorTypeAndShape, tensor), release);
  Dims dims(ort.get<std::size_t>(ort->GetDimensionsCount, info.get()));
  ort.check(ort->GetDimensions(info.get(), dims.data(), dims.size()));
  return dims;
}

template <typename Integer>
Dims contents_of(const void* data, Index count) {
  const auto* first = static_cast<const Integer*>(data);
  return {first, first + count};
}

/// Returns the memory of a float output, and fills an integer one.
float* make_output(Runtime ort, OrtKernelContext* context, std::size_t position, const Node& node,
                   const Dims& planned) {
  const Dims list_shape(node.is_integer() ? node.rank : 0, std::ssize(planned));
  const Dims& dims = node.is_integer() ? list_shape : planned;
  auto* tensor =
      ort.get<OrtValue*>(ort->KernelContext_GetOutput, context, position, dims.data(), dims.size());
  void* data = ort.get<void*>(ort->GetTensorMutableData, tensor);
  if (node.type == Type::int64) std::ranges::copy(planned, static_cast<std::int64_t*>(data));
  if (node.type == Type::int32) std::ranges::copy(planned, static_cast<std::int32_t*>(data));
  return node.is_integer() ? nullptr : static_cast<float*>(data);
}

}  // namespace

CompiledPart::CompiledPart(Runtime runtime, Log log, Graph graph, const Kernels& kernels,
                           std::shared_ptr<WorkspacePool> workspaces)
    : OrtNodeComputeInfo{},
      ort_(runtime),
      log_(log),
      logs_stages_(log.shows(ORT_LOGGING_LEVEL_VERBOSE)),
      program_(std::move(graph), kernels),
      workspaces_(std::move(workspaces)) {
  ort_version_supported = api_version;
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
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
  const Graph& graph = program_.graph();
  std::vector<Dims> operands(graph.inputs.size());
  std::vector<const float*> inputs(graph.inputs.size());
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    const auto* tensor = ort_.get<const OrtValue*>(ort_->KernelContext_GetInput, context, position);
    const void* data = ort_.get<const void*>(ort_->GetTensorData, tensor);
    const Type type = graph[graph.inputs[position]].type;
    Dims& operand = operands[position] = shape_of(ort_, tensor);
    if (type == Type::float32) inputs[position] = static_cast<const float*>(data);
    if (type == Type::int64) operand = contents_of<std::int64_t>(data, element_count(operand));
    if (type == Type::int32) operand = contents_of<std::int32_t>(data, element_count(operand));
  }

  const std::shared_ptr<const Plan> plan = program_.plan_for(operands);
  std::vector<float*> outputs(graph.outputs.size());
  for (std::size_t position = 0; position < outputs.size(); ++position) {
    const NodeId id = graph.outputs[position];
    outputs[position] = make_output(ort_, context, position, graph[id], plan->tensors[id].dims);
  }

  SessionThreads threads(ort_, context);
  // A run that fails drops its workspace, whatever state that is in.
  std::unique_ptr<Workspace> workspace = workspaces_->take();
  Run run{program_, *plan, inputs, outputs, *workspace, threads};
  run.stop = current_stop_flag;
  if (logs_stages_) {
    run.observe = [&](const Stage& stage, double seconds) { log_stage(*plan, stage, seconds); };
  }
  execute(run);
  workspaces_->give_back(std::move(workspace));
}

void CompiledPart::log_stage(const Plan& plan, const Stage& stage, double seconds) const {
  std::string line = "stage took " + std::to_string(std::lround(seconds * 1e6)) + " us:";
  for (const NodeId node : std::vector(stage.nodes.rbegin(), stage.nodes.rend())) {
    line += ' ' + program_.graph()[node].name + ' ' + to_string(plan.tensors[node].dims) + ';';
  }
  log_.write(ORT_LOGGING_LEVEL_VERBOSE, line);
}

}  // namespace mortar::fast_cpu
