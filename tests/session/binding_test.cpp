// Bindings, loops and allocators on the CPU. providers/webgpu_test.cpp has them on a device.

#include <gmock/gmock.h>

#include <thread>

#include <mortar/binding.hpp>
#include <mortar/loop.hpp>

#include "support/errors.hpp"
#include "support/models.hpp"
#include "support/stateful_models.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;

void bind_both(Binding& binding, const std::vector<float>& values) {
  const Tensor<float> tensor({std::ssize(values)}, values);
  binding.bind_input("left", tensor);
  binding.bind_input("right", tensor);
}

TEST(Binding, FollowsShapeChangesAndLeavesEarlierResultsAlone) {
  Binding binding(load(sum_and_product_model()));
  binding.bind_output("sum", Device::cpu());
  std::vector<Outputs> results;
  for (const std::vector<float>& input : {std::vector<float>{1}, {2, 3}, {4}, {5}}) {
    bind_both(binding, input);
    results.push_back(binding.run());
  }
  EXPECT_THAT(values_of<float>(results[0]["sum"]), ElementsAre(2));
  EXPECT_THAT(values_of<float>(results[1]["sum"]), ElementsAre(4, 6));
  EXPECT_THAT(values_of<float>(results[2]["sum"]), ElementsAre(8));
  EXPECT_THAT(values_of<float>(results[3]["sum"]), ElementsAre(10));
}

TEST(Binding, WritesIntoABoundTensor) {
  Binding binding(load(sum_and_product_model()));
  const Tensor<float> product({2});
  bind_both(binding, {2, 3});
  binding.bind_output("product", product);
  binding.bind_output("sum", Device::cpu());
  const Outputs outputs = binding.run();
  binding.synchronize_outputs();
  EXPECT_THAT(product.data(), ElementsAre(4, 9));
  EXPECT_EQ(outputs[0].tensor().raw_data(), product.raw_data());
  EXPECT_THAT(values_of<float>(outputs["sum"]), ElementsAre(4, 6));
}

TEST(Binding, SharesAnOutputOnlyWithTheWholeOfAnInput) {
  Binding binding(load(sum_and_product_model()));
  Tensor<float> memory({3}, {1, 2, 3});
  const auto from = [&](int first) {
    return AnyTensor(ElementType::float32, {2}, &memory(first), nullptr);
  };
  binding.bind_input("left", from(0));
  binding.bind_input("right", Tensor<float>({2}, {10, 20}));
  binding.bind_output("sum", from(1));
  EXPECT_TRUE(throws(invalid, {"\"sum\"", "overlaps", "\"left\""}, [&] { binding.run(); }));
  binding.bind_output("sum", from(0));
  binding.run();
  EXPECT_THAT(memory.data(), ElementsAre(11, 22, 3));
  binding.bind_output("product", from(0));
  EXPECT_TRUE(throws(invalid, {"\"product\"", "overlaps", "\"sum\""}, [&] { binding.run(); }));
}

TEST(Binding, IsSafeFromTwoThreads) {
  Binding binding(load(sum_and_product_model()));
  bind_both(binding, {1, 2});
  binding.bind_output("sum", Device::cpu());
  const auto work = [&] {
    for (int run = 0; run < 300; ++run) {
      binding.bind_input("left", Tensor<float>({2}, {1, 2}));
      EXPECT_THAT(values_of<float>(binding.run()[0]), ElementsAre(2, 4));
    }
  };
  const std::jthread other(work);
  work();
}

TEST(Binding, RefusesWhatCannotWork) {
  const Session session = load(sum_and_product_model());
  Binding binding(session);
  EXPECT_TRUE(throws(invalid, {"no provider for Cuda:0", "Cpu"},
                     [&] { binding.bind_output("sum", Device::cuda()); }));
  EXPECT_TRUE(
      throws(invalid, {"no provider for Cuda:0"}, [&] { session.allocator(Device::cuda()); }));
  float never_read = 0;
  const TensorView<float> foreign({1}, &never_read, Device::cuda());
  EXPECT_TRUE(
      throws(invalid, {"no provider for Cuda:0"}, [&] { session.run({foreign, foreign}); }));
  EXPECT_TRUE(throws(invalid, {"expects float32[n]"},
                     [&] { binding.bind_input("left", Tensor<double>({1})); }));

  bind_both(binding, {1});
  EXPECT_TRUE(throws(invalid, {"no output"}, [&] { binding.run(); }));
  binding.bind_output("sum", Device::cpu());
  binding.clear_inputs();
  EXPECT_TRUE(throws(invalid, {"\"left\"", "missing"}, [&] { binding.run(); }));
}

TEST(Loop, GrowsACacheWithTheUsualNamesAndIsCopiedAndReset) {
  Loop loop(load(growing_cache_model()));
  const auto feed = [](Loop& each, float x) {
    return values_of<float>(each.run({Tensor<float>({1, 1}, {x})})["seen"]);
  };
  EXPECT_EQ(loop.run({{"x", Tensor<float>({1, 2}, {1, 2})}}).size(), 1);
  Loop fork = loop;
  EXPECT_THAT(feed(loop, 3), ElementsAre(-1, -2, -3));
  EXPECT_THAT(feed(fork, 4), ElementsAre(-1, -2, -4));
  loop.reset();
  EXPECT_TRUE(loop.state().empty());
  loop.run({Tensor<float>({3, 1})});
  EXPECT_EQ(describe(loop.state()["past_key_values.0"]), "float32[3,1]");
  EXPECT_THAT(feed(fork, 5), ElementsAre(-1, -2, -4, -5));
}

TEST(Loop, CarriesListedPairsAndKeepsItsStateThroughAFailure) {
  const Tensor<float> x({1, 2}, {1, 2});
  Loop loop(load(running_total_model()), {.pairs = {{"next", "total"}}, .start = {{"total", x}}});
  EXPECT_THAT(values_of<float>(loop.run({x})["before"]), ElementsAre(-1, -2));
  EXPECT_TRUE(throws(invalid, {"\"x\"", "expects"}, [&] { loop.run({Tensor<float>({3})}); }));
  EXPECT_TRUE(throws(invalid, {"too many"}, [&] { loop.run({x, x}); }));
  EXPECT_TRUE(throws(invalid, {"twice"}, [&] { loop.run({x, {"total", x}, {"total", x}}); }));
  EXPECT_THAT(values_of<float>(loop.run({x}, {.outputs = {"next"}})[0]), ElementsAre(3, 6));
}

TEST(Allocator, CountsWhatItHolds) {
  const Allocator allocator = load(sum_and_product_model()).allocator(Device::cpu());
  const AnyTensor held = allocator.upload(Tensor<float>({1000}, std::vector<float>(1000, 7)));
  EXPECT_EQ(allocator.download(held).as<float>()(999), 7);
  EXPECT_TRUE(throws(invalid, {"float32[1000]", "float32[2]"}, [&] {
    Tensor<float> small({2});
    allocator.copy(held, small);
  }));
  if (Runtime::load().supports(Feature::allocator_statistics)) {
    EXPECT_GE(allocator.statistics().at("InUse"), 4000);
  } else {
    EXPECT_TRUE(
        throws(ErrorCode::unsupported, {"statistics", "1.23"}, [&] { allocator.statistics(); }));
  }
}

TEST(Allocator, CanBeSharedBySessionsWithALimit) {
#if defined(__aarch64__)
  if (Runtime::load().api_version() < 20) GTEST_SKIP() << "on arm64, 1.17 ignores the limit";
#endif
  static const bool shared = (Runtime::load().share_cpu_arena({.memory_limit = 4 << 20}), true);
  const Session session = load(sum_and_product_model(), {.use_shared_allocators = shared});
  const Tensor<float> small({1000});
  const Tensor<float> large({2'000'000});
  EXPECT_EQ(session.run({small, small})[0].tensor().size(), 1000);
  EXPECT_TRUE(throws(ErrorCode::run_failed, {"memory"}, [&] { session.run({large, large}); }));
  EXPECT_EQ(load(sum_and_product_model()).run({large, large})[0].tensor().size(), large.size());
}

}  // namespace
}  // namespace mortar::test
