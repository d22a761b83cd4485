#pragma once

#include <thread>

#include "fast_cpu/graph/passes.hpp"
#include "fast_cpu/graphs.hpp"
#include "fast_cpu/kernels/dispatch.hpp"
#include "fast_cpu/plan/execute.hpp"
#include "fast_cpu/plan/program.hpp"

namespace mortar::fast_cpu {

constexpr StageLimits stream_nothing{0, 0, 1};
constexpr StageLimits stream_everything{0, Index{1} << 40, 1};

inline Program compile(Graph graph, const Kernels& kernels = *supported_kernels().front()) {
  optimise(graph);
  WeightStore store(kernels);
  return {std::move(graph), store};
}

class FreshThreads final : public Threads {
 public:
  void run(Index count, void (*task)(void*, std::size_t), void* argument) override {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (Index number = 0; number < count; ++number) threads.emplace_back(task, argument, number);
  }
};

/// For a plan with one input and one output, both of floats.
inline std::vector<float> run(const Plan& plan, const std::vector<float>& input,
                              Index threads = 1) {
  std::vector<float> output(plan.outputs[0].count());
  const void* inputs[] = {input.data()};
  void* outputs[] = {output.data()};
  Workspace workspace(threads);
  FreshThreads pool;
  execute({plan, inputs, outputs, workspace, pool});
  return output;
}

}  // namespace mortar::fast_cpu
