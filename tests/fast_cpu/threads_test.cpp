// Streaming and threads change no bit. `./dev test tsan` runs this under ThreadSanitizer.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "fast_cpu/programs.hpp"

namespace mortar::fast_cpu {
namespace {

constexpr Index thread_count = 5;

/// Chains of randomly chosen blocks, each of which keeps the number of channels.
class RandomChain : public GraphWriter {
 public:
  explicit RandomChain(unsigned seed) : dice_(seed), channels_(14 + seed % 11) {
    Index x = input();
    const auto kind = seed % 3;
    for (int block = 0; block < (kind == 2 ? 2 : 4); ++block) {
      x = kind == 0 ? image_block(x) : kind == 1 ? sequence_block(x) : encoder_block(x);
    }
    source.outputs = {x};
    const Index batch = 1 + roll(3);
    shape_ = kind == 0   ? Dims{batch, channels_, 40 + roll(7), 38 + roll(13)}
             : kind == 1 ? Dims{batch, channels_, 700 + roll(300)}
                         : Dims{batch, 100 + roll(120), 2 * channels_};
  }

  Program program(const Kernels& kernels) const { return compile(import_graph(source), kernels); }
  const Dims& shape() const { return shape_; }

 private:
  Index roll(Index sides) { return static_cast<Index>(dice_() % sides); }

  Index image_block(Index x) {
    const Index size = 1 + 2 * roll(3);
    const Index stride = roll(4) == 0 ? 2 : 1;
    const Index y = op("Tanh", {conv(x, channels_, channels_, size, 1, roll(2) ? channels_ : 1)});
    switch (roll(5)) {
      case 0: return op("Add", {x, y});
      case 1: return conv(op("Concat", {x, y}), 2 * channels_, channels_, 3, stride);
      case 2: return op("MaxPool", {y}, {{"kernel_shape", Dims{2, 1}}});
      case 3:
        return op("Resize", {y, unknown, constant({4}, {1, 1, 1.5F, 1})},
                  {{"mode", std::string("linear")}});
      default:
        return op("ConvTranspose", {y, weights({channels_, channels_, 3, 1})},
                  {{"strides", Dims{stride, 1}}});
    }
  }

  Index sequence_block(Index x) {
    const Index taps = 3 + 2 * roll(5);
    const Index wide = sequence_conv(x, channels_, taps, 1 + roll(5));
    const Index y = op("Sin", {op("Mul", {wide, number(0.1F)})});
    switch (roll(5)) {
      case 0: return op("InstanceNormalization", {y, weights({channels_}), weights({channels_})});
      case 1: return op("Tanh", {sequence_conv(y, channels_, taps, 1, 2)});
      case 2:
        return op("ConvTranspose", {y, weights({channels_, channels_, 4})}, {{"strides", Dims{2}}});
      default: return op("Add", {x, sequence_conv(y, channels_, 3)});
    }
  }

  Index encoder_block(Index x) {
    const Index width = 2 * channels_;
    const auto project = [&](Index from) { return op("MatMul", {from, weights({width, width})}); };
    const auto heads = [&](const Dims& order) {
      return transpose(op("Reshape", {project(x), integers({0, 0, 2, channels_})}), order);
    };
    const Index scores = op("MatMul", {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})});
    const Index mixed =
        op("MatMul", {op("Softmax", {op("Mul", {scores, number(0.02F)})}), heads({0, 2, 1, 3})});
    const Index y = op("Reshape", {transpose(mixed, {0, 2, 1, 3}), integers({0, 0, width})});
    x = op("LayerNormalization", {op("Add", {x, project(y)}), weights({width})});
    return op("Add", {x, project(op("Gelu", {project(x)}))});
  }

  std::mt19937 dice_;
  Index channels_;
  Dims shape_;
};

/// Even the cheapest stage goes to the threads.
Plan shared_out(Plan plan) {
  for (Stage& stage : plan.stages) stage.cost = costs::sharing;
  return plan;
}

TEST(Threads, AndStreamingChangeNoBit) {
  const auto supported = supported_kernels();
  int streamed_plans = 0;
  for (unsigned seed = 0; seed < 90; ++seed) {
    const RandomChain chain(seed);
    const Program program = chain.program(*supported[seed / 3 % supported.size()]);
    const Plan whole = shared_out(make_plan(program, {{chain.shape()}}, stream_nothing));
    const Plan streamed = shared_out(make_plan(program, {{chain.shape()}}, stream_everything));
    streamed_plans += streamed.stages.size() + 1 < whole.stages.size() ? 1 : 0;
    auto input = noise(element_count(chain.shape()));
    // A no-data value has Winograd's tiles done again.
    if (seed % 2 == 0) input[input.size() / 3] = -9999;
    const auto expected = run(whole, input);
    ASSERT_TRUE(run(whole, input, thread_count) == expected) << "seed " << seed;
    ASSERT_TRUE(run(streamed, input) == expected) << "seed " << seed;
    ASSERT_TRUE(run(streamed, input, thread_count) == expected) << "seed " << seed;
  }
  EXPECT_GT(streamed_plans, 45);
}

TEST(Threads, ShareTheChannelsOfAWideConvolution) {
  GraphWriter net;
  const Program program = compile(net.finish({net.conv(net.input(), 216, 216, 3)}));
  const Dims shape{2, 216, 14, 15};
  const Plan plan = make_plan(program, {{shape}});
  const auto input = noise(element_count(shape));
  EXPECT_TRUE(run(plan, input, thread_count) == run(plan, input));
}

TEST(Threads, ShareOneProgramAndItsPlans) {
  const RandomChain chain(2);
  const Program program = chain.program(*supported_kernels().front());
  const auto result = [&](Index length) {
    const Dims shape{1, length, chain.shape()[2]};
    return run(*program.plan_for({{shape}}), noise(element_count(shape)));
  };
  std::vector<std::vector<float>> results(200);
  std::vector<std::jthread> threads(thread_count);
  for (Index first = 0; first < thread_count; ++first) {
    threads[first] = std::jthread([&, first] {
      for (Index at = first; at < std::ssize(results); at += thread_count) {
        results[at] = result(1 + at / 2);
      }
    });
  }
  threads.clear();
  for (Index at = 0; at < std::ssize(results); ++at) ASSERT_TRUE(results[at] == result(1 + at / 2));
}

TEST(InstructionSets, Agree) {
  for (unsigned seed = 0; seed < 18; ++seed) {
    const RandomChain chain(seed);
    const auto input = noise(element_count(chain.shape()));
    std::vector<float> expected;
    for (const Kernels* kernels : supported_kernels()) {
      const Program program = chain.program(*kernels);
      const auto actual = run(*program.plan_for({{chain.shape()}}), input);
      if (expected.empty()) expected = actual;
      const float allowed = 1e-3F * std::ranges::max(expected);
      const auto is_near = [&](float a, float b) { return std::abs(a - b) <= allowed; };
      ASSERT_TRUE(std::ranges::equal(actual, expected, is_near)) << kernels->name << ' ' << seed;
    }
  }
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
