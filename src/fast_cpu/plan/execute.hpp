#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "fast_cpu/buffer.hpp"
#include "fast_cpu/plan/plan.hpp"
#include "fast_cpu/plan/work_queue.hpp"

namespace mortar::fast_cpu {

/// The threads that a run may use.
class Threads {
 public:
  virtual ~Threads() = default;
  /// Calls `task(argument, i)` for each `i` below `count`, on any threads, and waits for them.
  virtual void run(Index count, void (*task)(void*, std::size_t), void* argument) = 0;
};

/// The memory of one run at a time.
struct Workspace {
  struct alignas(64) Worker {
    Buffer memory;
    std::vector<Range> held;  ///< the rows in each ring
    std::vector<View> inputs;
    const Step* last_step = nullptr;
    Index memo = unknown;
  };

  explicit Workspace(Index most_threads) : workers(most_threads), queue(most_threads) {}

  Buffer arena;
  Index roomy_runs = 0;  ///< in a row, that needed little of the arena
  std::vector<Worker> workers;
  WorkQueue queue;
};

/// Keeps as many workspaces as there have been runs at once.
class WorkspacePool {
 public:
  std::unique_ptr<Workspace> take();
  void give_back(std::unique_ptr<Workspace> workspace);
  void release_idle();

 private:
  std::vector<std::unique_ptr<Workspace>> idle_;
};

struct Run {
  const Plan& plan;
  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  Workspace& workspace;
  Threads& threads;
  /// If set, is told how many seconds each stage took.
  std::function<void(const Stage&, double)> observe;
  /// If set, is looked at between stages.
  const std::atomic<bool>* stop = nullptr;
  /// Otherwise each thread keeps its own floating-point mode, as in the runtime's kernels.
  bool flushes_denormals = false;
};

void execute(const Run& run);

}  // namespace mortar::fast_cpu
