// What is settled for each shape: layouts, fusions, methods and memory.

#include <gmock/gmock.h>

#include <set>

#include "fast_cpu/plan/relay.hpp"
#include "fast_cpu/programs.hpp"

namespace mortar::fast_cpu {
namespace {

using testing::ElementsAre;
using Names = std::vector<std::string>;

class Planning : public testing::Test, public GraphWriter {
 protected:
  Plan plan(std::vector<Index> outputs, const std::vector<Dims>& shapes,
            const StageLimits& limits = stream_nothing) {
    program_.emplace(compile(finish(std::move(outputs))));
    std::vector<Signature> signatures;
    signatures.reserve(shapes.size());
    for (const Dims& dims : shapes) signatures.push_back({dims});
    return make_plan(*program_, signatures, limits);
  }

  /// The operator that each step of a run is for, or "change" for the last change of layout.
  Names steps(std::vector<Index> outputs, const std::vector<Dims>& shapes) {
    const Plan made = plan(std::move(outputs), shapes);
    Names names;
    for (const Stage& stage : made.stages) {
      const std::string& name = *made.storages[stage.members[0]].name;
      names.push_back(name.substr(0, name.find(' ')));
    }
    return names;
  }

  Index most_weights(Index output, const Dims& shape) {
    Index floats = 0;
    for (const Storage& storage : plan({output}, {shape}).storages) {
      if (storage.step != nullptr) floats = std::max(floats, storage.step->weight_floats);
    }
    return floats;
  }

  Index separable_chain() {
    Index y = x_;
    for (int layer = 0; layer < 10; ++layer) y = conv(conv(y, 16, 16, 3, 1, 16), 16, 16);
    return y;
  }

  Index x_ = input();
  std::optional<Program> program_;
};

TEST_F(Planning, AThinImageAvoidsWinogradsLargerWeights) {
  const Index y = conv(x_, 32, 32, 3);
  EXPECT_EQ(most_weights(y, {1, 32, 40, 40}) / (32 * 32), 36);
  EXPECT_EQ(most_weights(y, {1, 32, 1, 400}) / (32 * 32), 9);
  EXPECT_EQ(most_weights(y, {1, 32, 2, 400}) / (32 * 32), 9);
  EXPECT_EQ(most_weights(y, {1, 32, 400, 1}) / (32 * 32), 9);
}

TEST_F(Planning, OnlyALongSequenceRepaysWinograd) {
  const Index y = sequence_conv(x_, 32, 7);
  EXPECT_GT(most_weights(y, {1, 32, 2000}), 32 * 32 * 7);
  EXPECT_EQ(most_weights(y, {1, 32, 20}), 32 * 32 * 7);
}

TEST_F(Planning, LayoutChangesOnlyAtTheEdges) {
  const Index y = conv(x_, 3, 8);
  const Index joined = op("Concat", {y, op("Mul", {y, weights({8, 1, 1})})}, {{"axis", Index{1}}});
  EXPECT_THAT(steps({conv(joined, 16, 4)}, {{1, 3, 5, 6}}),
              ElementsAre("Conv", "Conv", "Mul", "Concat", "Conv", "change"));
}

TEST_F(Planning, AChannelsLastModelNeedsNoChangeOfLayout) {
  const Index y = transpose(conv(transpose(x_, {0, 3, 1, 2}), 3, 8), {0, 2, 3, 1});
  EXPECT_THAT(steps({y}, {{1, 5, 6, 3}}), ElementsAre("Conv"));
}

TEST_F(Planning, AProductTakesOnAResidualAndAnActivationUnlessItIsReadAgain) {
  const Index product = op("MatMul", {x_, weights({8, 8})});
  const Index y = op("Relu", {op("Add", {product, x_})});
  EXPECT_THAT(steps({y}, {{5, 8}}), ElementsAre("MatMul"));
  EXPECT_THAT(steps({y, product}, {{5, 8}}), ElementsAre("MatMul", "Add"));
}

TEST_F(Planning, AttentionIsOneStepThatReadsItsKeysInPlaceAndStoresNoScores) {
  const Index scores = op("Div", {op("MatMul", {x_, transpose(input(), {0, 1, 3, 2})}), number(4)});
  const Index y = op("MatMul", {op("Softmax", {op("Add", {input(), scores})}), input()});
  const Dims heads{1, 6, 1500, 64};
  const std::vector<Dims> shapes{heads, heads, {1, 1500}, heads};
  EXPECT_THAT(steps({y}, shapes), ElementsAre("MatMul"));
  const Plan made = plan({y}, shapes);
  EXPECT_LT(made.arena_bytes + made.thread_bytes, bytes_of(Type::float32, 1500 * 1500 / 4));
}

TEST_F(Planning, AttentionCopiesNoKeysToShareOrScaleThem) {
  const Index shared =
      op("Reshape", {op("Expand", {input(), integers({2, 3, 50, 8})}), integers({6, 50, 8})});
  const Index scores = op("MatMul", {x_, op("Mul", {transpose(shared, {0, 2, 1}), number(0.3F)})});
  const Index y = op("MatMul", {op("Softmax", {scores}), shared});
  const Plan made = plan({y}, {{6, 1, 8}, {2, 1, 50, 8}});
  EXPECT_EQ(made.arena_bytes, bytes_of(Type::float32, 6 * 8));
}

TEST_F(Planning, ALongerCacheReplansOnlyTheAttentionOfOneLayer) {
  constexpr Index layers = 4;
  constexpr Index width = 8;
  Index y = op("MatMul", {x_, weights({width, width})});
  for (Index layer = 0; layer < layers; ++layer) {
    const Index cache = op("Concat", {input(), y}, {{"axis", Index{0}}});
    const Index shares = op("Softmax", {op("MatMul", {y, transpose(cache, {1, 0})})});
    y = op("MatMul", {op("MatMul", {shares, cache}), weights({width, width})});
    source.outputs.push_back(cache);
  }
  source.outputs.push_back(y);
  WeightStore store(*supported_kernels().front());
  const Relay relay(source, store);

  std::set<const Plan*> plans;
  std::vector<float> memory(100 * width);
  const auto step = [&](Index length) {
    std::vector<Argument> inputs(1 + layers, {{length, width}});
    inputs[0].dims[0] = 1;
    Names planned;
    relay.run(
        inputs, [&](Index, const Dims&) { return memory.data(); },
        [&](const Plan& plan, auto, auto) {
          if (!plans.insert(&plan).second) return;
          for (const Stage& stage : plan.stages) {
            planned.push_back(plan.storages[stage.members[0]].name->substr(0, 6));
          }
        });
    return planned;
  };
  step(5);
  for (const Index length : {6, 7, 8}) EXPECT_THAT(step(length), ElementsAre("Concat", "MatMul"));
}

TEST_F(Planning, WhatFollowsFromShapesIsNoWorkForARun) {
  const Index ones = op("ConstantOfShape", {op("Shape", {x_})});
  EXPECT_THAT(steps({op("Add", {x_, op("Cos", {op("Concat", {ones})})})}, {{3, 4}}),
              ElementsAre("Add"));
}

TEST_F(Planning, AChainNeedsTwoImagesOfMemoryOrOneIfStreamed) {
  const Index y = separable_chain();
  const Dims shape{1, 16, 256, 256};
  const Index image = bytes_of(Type::float32, element_count(shape));
  EXPECT_EQ(plan({y}, {shape}, stream_nothing).arena_bytes, 2 * image);
  EXPECT_EQ(plan({y}, {shape}, stream_everything).arena_bytes, image);
}

TEST_F(Planning, OnlyRecentPlansAreKept) {
  const Program chain = compile(finish({separable_chain()}));
  const std::vector<Signature> square{{{1, 16, 256, 256}}};
  const std::weak_ptr<const Plan> first = chain.plan_for(square);
  EXPECT_EQ(chain.plan_for(square), first.lock());
  for (Index width = 1; width < 300; ++width) chain.plan_for({{{1, 16, 8, width}}});
  EXPECT_TRUE(first.expired());
}

TEST_F(Planning, WeightsAreReadAndPackedOnceHoweverManyNodesAndPartsUseThem) {
  int reads = 0;
  Constant counted = float_constant({8, 8}, noise(64));
  counted.read = [&reads, read = counted.read] {
    ++reads;
    return read();
  };
  const Index matrix = constant(counted);
  const Index y = op("MatMul", {op("Relu", {op("MatMul", {x_, matrix})}), matrix});
  WeightStore store(*supported_kernels().front());
  for (int part = 0; part < 2; ++part) program_.emplace(finish({y}), store);
  EXPECT_EQ(reads, 1);
}

}  // namespace
}  // namespace mortar::fast_cpu
