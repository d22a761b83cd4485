#include "fast_cpu/plan/execute.hpp"

#include <chrono>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <thread>
#include <utility>

#include "support/brief_lock.hpp"
#include "support/float_mode.hpp"

namespace mortar::fast_cpu {

namespace {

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

std::byte* memory_of(const Run& run, const Storage& storage, std::byte* thread_memory) {
  const void* data = nullptr;
  switch (storage.place) {
    case Place::input: data = run.inputs[storage.position]; break;
    case Place::known: data = storage.known.get(); break;
    case Place::output: data = run.outputs[storage.position]; break;
    case Place::arena: data = run.workspace.arena.data<std::byte>() + storage.position; break;
    case Place::ring: data = thread_memory + storage.position; break;
    case Place::none: break;
  }
  // Steps write only to their own result, which is never an input or a constant.
  return static_cast<std::byte*>(const_cast<void*>(data));
}

class StageRunner {
 public:
  StageRunner(const Run& run, const Stage& stage)
      : run_(run),
        stage_(stage),
        last_(*run.plan.storages[stage.members[0]].step),
        parts_(last_.parts),
        units_(last_.band_count() * parts_) {}

  void run() {
    Workspace& workspace = run_.workspace;
    const Index tasks = std::min<Index>(units_, std::ssize(workspace.workers));
    if (tasks == 1 || stage_.cost < costs::sharing || units_ > WorkQueue::most_units) {
      Workspace::Worker& worker = prepare(0);
      for (Index unit = 0; unit < units_; ++unit) run_unit(worker, unit);
      return;
    }
    workspace.queue.reset(units_, stage_.needs.empty() ? 1 : 2);
    run_.threads.run(tasks, work, this);
    if (failure_ != nullptr) std::rethrow_exception(failure_);
  }

 private:
  static void work(void* argument, std::size_t /*task*/) noexcept {
    auto& self = *static_cast<StageRunner*>(argument);
    WorkQueue& queue = self.run_.workspace.queue;
    const Index number = queue.join();
    std::optional<Index> unit = queue.take(number);
    if (!unit) return;
    const detail::FlushDenormals flush(self.run_.flushes_denormals);
    try {
      Workspace::Worker& worker = self.prepare(number);
      for (; unit; unit = queue.take(number)) self.run_unit(worker, *unit);
    } catch (...) {
      if (!self.failed_.exchange(true)) self.failure_ = std::current_exception();
    }
  }

  Workspace::Worker& prepare(Index number) const {
    Workspace::Worker& worker = run_.workspace.workers[number];
    if (worker.memory.size() < run_.plan.thread_bytes) {
      worker.memory = {};
      worker.memory = Buffer::mapped(run_.plan.thread_bytes + run_.plan.thread_bytes / 4);
    }
    worker.held.assign(stage_.needs.size(), {});
    worker.last_step = nullptr;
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
      const Storage& member = run_.plan.storages[stage_.members[ring + 1]];
      for (Index part = 0; part < member.step->parts; ++part)
        run_step(worker, member, missing, part);
    }
    run_step(worker, run_.plan.storages[stage_.members[0]], last_.band_rows(band), unit % parts_);
  }

  void run_step(Workspace::Worker& worker, const Storage& result, Range rows, Index part) const {
    auto* memory = worker.memory.data<std::byte>();
    worker.inputs.clear();
    for (const Reading& input : result.inputs) {
      const Storage& storage = run_.plan.storages[input.storage];
      worker.inputs.push_back(
          {memory_of(run_, storage, memory) + input.offset, input.pitch, storage.capacity});
    }
    const Step& step = *result.step;
    if (std::exchange(worker.last_step, &step) != &step) worker.memo = unknown;
    const View output{memory_of(run_, result, memory), bytes_of(step.type, step.row_size),
                      result.capacity};
    try {
      step.run({worker.inputs, output, rows, part,
                reinterpret_cast<float*>(memory + stage_.ring_bytes), worker.memo});
    } catch (const ShapeError& error) {
      throw ShapeError(*result.name + ": " + error.what());
    }
  }

  const Run& run_;
  const Stage& stage_;
  const Step& last_;
  Index parts_;
  Index units_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

/// Fills the outputs that are only another name for an input, a constant or part of a result.
void copy_remaining_outputs(const Run& run) {
  for (std::size_t position = 0; position < run.outputs.size(); ++position) {
    const Tensor& output = run.plan.outputs[position];
    if (output.count() == 0) continue;
    const std::byte* source = memory_of(run, run.plan.storages[output.storage], nullptr) +
                              bytes_of(output.type, output.offset);
    if (source != run.outputs[position]) {
      std::memmove(run.outputs[position], source, bytes_of(output.type, output.count()));
    }
  }
}

}  // namespace

std::unique_ptr<Workspace> WorkspacePool::take() {
  if (const detail::BriefLock lock(this); !idle_.empty()) {
    auto workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }
  return std::make_unique<Workspace>(
      std::clamp<Index>(std::thread::hardware_concurrency(), 1, 256));
}

void WorkspacePool::give_back(std::unique_ptr<Workspace> workspace) {
  const detail::BriefLock lock(this);
  idle_.push_back(std::move(workspace));
}

void WorkspacePool::release_idle() {
  std::vector<std::unique_ptr<Workspace>> released;  // outlives the lock
  const detail::BriefLock lock(this);
  released.swap(idle_);
}

void execute(const Run& run) {
  using Clock = std::chrono::steady_clock;
  const detail::FlushDenormals flush(run.flushes_denormals);
  fit_arena(run.workspace, run.plan.arena_bytes);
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
