#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "fast_cpu/graph/passes.hpp"
#include "fast_cpu/graphs.hpp"
#include "fast_cpu/kernels/dispatch.hpp"
#include "fast_cpu/plan/execute.hpp"

namespace mortar::fast_cpu {
namespace {

constexpr Index thread_count = 5;
constexpr StageLimits stream_nothing{.working_set = 0};
constexpr StageLimits stream_everything{0, Index{1} << 40, 1};

class FreshThreads final : public Threads {
 public:
  void run(Index count, void (*task)(void*, std::size_t), void* argument) override {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (Index number = 0; number < count; ++number) threads.emplace_back(task, argument, number);
  }
};

/// A chain of randomly chosen blocks, each of which keeps the number of channels.
Program random_program(unsigned seed, Index channels, const Kernels& kernels) {
  std::mt19937 dice(seed);
  GraphWriter net;
  Index x = net.input(4);
  for (int block = 0; block < 4; ++block) {
    const Index size = 1 + 2 * (dice() % 3);
    const Index stride = dice() % 4 == 0 ? 2 : 1;
    const Index y =
        net.op("Tanh", {net.conv(x, channels, channels, size, 1, dice() % 2 ? channels : 1)});
    switch (dice() % 5) {
      case 0: x = net.op("Add", {x, y}); break;
      case 1: x = net.conv(net.op("Concat", {x, y}), 2 * channels, channels, 3, stride); break;
      case 2: x = net.op("MaxPool", {y}, {{"kernel_shape", Dims{2, 1}}}); break;
      case 3:
        x = net.op("Resize", {y, unknown, net.constant({4}, {1, 1, 1.5F, 1})},
                   {{"mode", std::string("linear")}});
        break;
      default:
        x = net.op("ConvTranspose", {y, net.weights({channels, channels, 3, 1})},
                   {{"strides", Dims{stride, 1}}});
    }
  }
  Graph graph = net.finish({x});
  optimise(graph);
  return {std::move(graph), kernels};
}

std::vector<float> run(const Program& program, const Plan& plan, Index threads) {
  const auto input = noise(element_count(plan.inputs[0]));
  std::vector<float> output(element_count(plan.tensors[program.graph().outputs[0]].dims));
  const float* inputs[] = {input.data()};
  float* outputs[] = {output.data()};
  Workspace workspace(threads);
  FreshThreads pool;
  execute({program, plan, inputs, outputs, workspace, pool});
  return output;
}

TEST(Plan, AThinImageAvoidsWinogradsLargerWeights) {
  GraphWriter net;
  Graph graph = net.finish({net.conv(net.input(4), 32, 32, 3)});
  optimise(graph);
  const Program program(std::move(graph), *supported_kernels().front());
  const auto weights_per_pair = [&](Index height, Index width) {
    Index floats = 0;
    for (const Tensor& tensor : make_plan(program, {{1, 32, height, width}}).tensors) {
      if (tensor.step != nullptr) floats += tensor.step->weight_floats;
    }
    return floats / (32 * 32);
  };
  EXPECT_EQ(weights_per_pair(40, 40), 36);
  EXPECT_EQ(weights_per_pair(1, 400), 9);
  EXPECT_EQ(weights_per_pair(2, 400), 9);
  EXPECT_EQ(weights_per_pair(400, 1), 9);
}

TEST(Plan, StreamingAndThreadsChangeNoBit) {
  const auto supported = supported_kernels();
  int streamed_plans = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Index channels = 14 + seed % 11;
    const Program program = random_program(seed, channels, *supported[seed % supported.size()]);
    const std::vector<Dims> shapes{{1 + seed % 3, channels, 40 + seed % 7, 50 - seed % 13}};
    const Plan whole = make_plan(program, shapes, stream_nothing);
    const Plan streamed = make_plan(program, shapes, stream_everything);
    streamed_plans += streamed.stages.size() + 1 < whole.stages.size() ? 1 : 0;
    const auto expected = run(program, whole, 1);
    ASSERT_TRUE(run(program, streamed, 1) == expected) << "seed " << seed;
    ASSERT_TRUE(run(program, streamed, thread_count) == expected) << "seed " << seed;
  }
  EXPECT_GT(streamed_plans, 40);
}

TEST(Plan, EveryInstructionSetAgrees) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Index channels = 14 + seed;
    std::vector<float> expected;
    for (const Kernels* kernels : supported_kernels()) {
      const Program program = random_program(seed, channels, *kernels);
      const auto actual = run(program, *program.plan_for({{1, channels, 31, 13}}), 1);
      if (expected.empty()) expected = actual;
      const float allowed = 1e-3F * std::ranges::max(expected);
      const auto is_near = [&](float a, float b) { return std::abs(a - b) <= allowed; };
      ASSERT_TRUE(std::ranges::equal(actual, expected, is_near)) << kernels->name << ' ' << seed;
    }
  }
}

class Chain : public testing::Test, public GraphWriter {
 protected:
  Program program() {
    Index x = input(4);
    for (int layer = 0; layer < 10; ++layer) x = conv(conv(x, 16, 16, 3, 1, 16), 16, 16);
    Graph graph = finish({x});
    optimise(graph);
    return {std::move(graph), *supported_kernels().front()};
  }

  static constexpr Index image_floats = 16 * 256 * 256;
  const std::vector<Dims> shapes_{{1, 16, 256, 256}};
};

TEST_F(Chain, NeedsTwoImagesOfMemoryOrOneIfStreamed) {
  const Program chain = program();
  EXPECT_EQ(make_plan(chain, shapes_, stream_nothing).arena_floats, 2 * image_floats);
  EXPECT_EQ(make_plan(chain, shapes_, stream_everything).arena_floats, image_floats);
}

TEST_F(Chain, KeepsOnlyItsRecentPlans) {
  const Program chain = program();
  const std::weak_ptr<const Plan> first = chain.plan_for(shapes_);
  EXPECT_EQ(chain.plan_for(shapes_), first.lock());
  for (Index width = 1; width < 20; ++width) chain.plan_for({{1, 16, 8, width}});
  EXPECT_TRUE(first.expired());
}

TEST(WorkQueue, HandsOutEachUnitOnce) {
  WorkQueue queue(thread_count);
  for (Index units = 1; units < 3000; units += 97) {
    std::vector<std::atomic<int>> taken(units);
    queue.reset(units, 1 + units % 2);
    const auto work = [&] {
      const Index worker = queue.join();
      while (const auto unit = queue.take(worker)) {
        if (++taken[*unit] == 1 && *unit % 512 == 0) std::this_thread::yield();
      }
    };
    std::vector<std::jthread> threads(thread_count);
    for (std::jthread& thread : threads) thread = std::jthread(work);
    threads.clear();
    for (const auto& count : taken) ASSERT_EQ(count.load(), 1);
  }
}

}  // namespace
}  // namespace mortar::fast_cpu
