#include "fast_cpu/plan/execute.hpp"

#include <chrono>
#include <stdexcept>
#include <thread>

#include "support/float_mode.hpp"

namespace mortar::fast_cpu {

namespace {

/// A cheaper stage is over before a second thread would be of use.
constexpr double least_shared_cost = 1.5e6;

/// One unusually large input does not tie its memory up for good.
void fit_arena(Workspace& workspace, Index needed) {
  constexpr Index patience = 256;
  const Index size = workspace.arena.size();
  workspace.roomy_runs = needed < size / 4 ? workspace.roomy_runs + 1 : 0;
  if (needed <= size && workspace.roomy_runs < patience) return;
  workspace.arena = {};
  // Pages that are never touched cost nothing, so there is room to grow.
  workspace.arena = Buffer::mapped(needed + needed / 4);
  workspace.roomy_runs = 0;
}

View view_of(const Run& run, NodeId id, float* thread_memory) {
  const Tensor& tensor = run.plan.tensors[id];
  const Tensor& storage = run.plan.tensors[tensor.storage];
  const float* data = nullptr;
  switch (storage.place) {
    case Place::input: data = run.inputs[storage.position]; break;
    case Place::constant: data = run.program.graph()[storage.position].floats.data(); break;
    case Place::output: data = run.outputs[storage.position]; break;
    case Place::arena: data = run.workspace.arena.data() + storage.position; break;
    case Place::ring: data = thread_memory + storage.position; break;
    case Place::none: break;
  }
  // Steps write only to their own result, which is never an input or a constant.
  return {const_cast<float*>(data), tensor.row_size, tensor.capacity};
}

class StageRunner {
 public:
  StageRunner(const Run& run, const Stage& stage)
      : run_(run),
        stage_(stage),
        last_(*run.plan.tensors[stage.nodes[0]].step),
        parts_(last_.parts),
        units_(last_.band_count() * parts_) {}

  void run() {
    Workspace& workspace = run_.workspace;
    const Index tasks = std::min(units_, std::ssize(workspace.workers));
    if (tasks == 1 || stage_.cost < least_shared_cost || units_ > WorkQueue::most_units) {
      Workspace::Worker& worker = prepare(0);
      for (Index unit = 0; unit < units_; ++unit) run_unit(worker, unit);
      return;
    }
    workspace.queue.reset(units_, stage_.needs.empty() ? 1 : 2);
    run_.threads.run(tasks, work, this);
    if (failed_) throw std::bad_alloc();
  }

 private:
  static void work(void* argument, std::size_t /*task*/) noexcept {
    auto& self = *static_cast<StageRunner*>(argument);
    WorkQueue& queue = self.run_.workspace.queue;
    const Index number = queue.join();
    std::optional<Index> unit = queue.take(number);
    if (!unit) return;
    const detail::FlushDenormals flush;
    try {
      Workspace::Worker& worker = self.prepare(number);
      for (; unit; unit = queue.take(number)) self.run_unit(worker, *unit);
    } catch (const std::bad_alloc&) {
      self.failed_ = true;
    }
  }

  Workspace::Worker& prepare(Index number) const {
    Workspace::Worker& worker = run_.workspace.workers[number];
    if (worker.memory.size() < run_.plan.thread_floats) {
      worker.memory = {};
      worker.memory = Buffer::mapped(run_.plan.thread_floats + run_.plan.thread_floats / 4);
    }
    worker.held.assign(stage_.needs.size(), {});
    return worker;
  }

  void run_unit(Workspace::Worker& worker, Index unit) const {
    const Index band = unit / parts_;
    for (Index ring = std::ssize(stage_.needs) - 1; ring >= 0; --ring) {
      const Range needed = stage_.needs[ring][band];
      Range& held = worker.held[ring];
      const bool continues = held.contains(needed.begin) && held.end <= needed.end;
      const Range missing{continues ? held.end : needed.begin, needed.end};
      held = needed;
      if (missing.empty()) continue;
      const NodeId node = stage_.nodes[ring + 1];
      for (Index part = 0; part < run_.plan.tensors[node].step->parts; ++part) {
        run_step(worker, node, missing, part);
      }
    }
    run_step(worker, stage_.nodes[0], last_.band_rows(band), unit % parts_);
  }

  void run_step(Workspace::Worker& worker, NodeId node, Range rows, Index part) const {
    const Tensor& tensor = run_.plan.tensors[node];
    float* memory = worker.memory.data();
    worker.inputs.clear();
    for (const NodeId input : tensor.inputs) worker.inputs.push_back(view_of(run_, input, memory));
    tensor.step->run(
        {worker.inputs, view_of(run_, node, memory), rows, part, memory + stage_.ring_floats});
  }

  const Run& run_;
  const Stage& stage_;
  const Step& last_;
  Index parts_;
  Index units_;
  std::atomic<bool> failed_ = false;
};

/// Fills the outputs that are only another name for an input, a constant or another output.
void copy_remaining_outputs(const Run& run) {
  const std::vector<NodeId>& outputs = run.program.graph().outputs;
  for (std::size_t position = 0; position < outputs.size(); ++position) {
    float* target = run.outputs[position];
    if (target == nullptr) continue;
    const float* source = view_of(run, outputs[position], nullptr).data;
    const Index size = element_count(run.plan.tensors[outputs[position]].dims);
    if (source != target) std::copy_n(source, size, target);
  }
}

}  // namespace

std::unique_ptr<Workspace> WorkspacePool::take() {
  static const Index most_threads = std::clamp<Index>(std::thread::hardware_concurrency(), 1, 256);
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Workspace>(most_threads);
  auto workspace = std::move(idle_.back());
  idle_.pop_back();
  return workspace;
}

void WorkspacePool::give_back(std::unique_ptr<Workspace> workspace) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(workspace));
}

void WorkspacePool::release_idle() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

void execute(const Run& run) {
  using Clock = std::chrono::steady_clock;
  const detail::FlushDenormals flush;
  fit_arena(run.workspace, run.plan.arena_floats);
  for (const Stage& stage : run.plan.stages) {
    if (run.stop != nullptr && *run.stop) throw std::runtime_error("the run was stopped");
    const auto start = run.observe ? Clock::now() : Clock::time_point();
    StageRunner(run, stage).run();
    if (run.observe)
      run.observe(stage, std::chrono::duration<double>(Clock::now() - start).count());
  }
  copy_remaining_outputs(run);
}

}  // namespace mortar::fast_cpu
