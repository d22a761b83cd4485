#include <gmock/gmock.h>

#include <thread>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;

struct Running : testing::Test {
  const Session session = load(sum_and_product_model(), {.name = "math.onnx"});
  Tensor<float> a{{2}, {1, 2}};
  const Tensor<float> b{{2}, {10, 20}};
};

TEST_F(Running, TakesInputsByNameByPositionOrBoth) {
  const NamedValues kept{{"right", b}, {"left", a}};
  for (const Outputs& outputs : {session.run({{"right", b}, {"left", a}}), session.run({a, b}),
                                 session.run({a, {"right", b}}), session.run(kept)}) {
    EXPECT_THAT(values_of<float>(outputs["sum"]), ElementsAre(11, 22));
    EXPECT_THAT(values_of<float>(outputs[1]), ElementsAre(10, 40));
  }
}

TEST_F(Running, SeesNewContentsAndShapesOfTheSameBuffer) {
  EXPECT_THAT(values_of<float>(session.run({a, a})[0]), ElementsAre(2, 4));
  a(1) = 5;
  EXPECT_THAT(values_of<float>(session.run({a, a})[0]), ElementsAre(2, 10));
  const TensorView<const float> first({1}, a.data().first(1));
  EXPECT_THAT(values_of<float>(session.run({first, first})[0]), ElementsAre(2));
  const AnyView as_integers(ElementType::int32, {1}, a.raw_data());
  EXPECT_TRUE(throws(invalid, {"got int32[1]"}, [&] { session.run({as_integers, first}); }));
}

TEST_F(Running, ComputesOnlyTheChosenOutputs) {
  const Outputs outputs = session.run({a, b}, {.outputs = {"product"}});
  ASSERT_EQ(outputs.size(), 1);
  EXPECT_THAT(values_of<float>(outputs["product"]), ElementsAre(10, 40));
}

TEST_F(Running, WritesIntoBuffers) {
  std::vector<float> storage(2);
  session.run_into({a, b}, {{"product", TensorView<float>({2}, storage)}});
  EXPECT_THAT(storage, ElementsAre(10, 40));

  Tensor<float> too_long({3});
  EXPECT_TRUE(
      throws(ErrorCode::run_failed, {"math.onnx"}, [&] { session.run_into({a, b}, {too_long}); }));
  EXPECT_TRUE(
      throws(invalid, {"\"sum\"", "overlaps", "\"left\""}, [&] { session.run_into({a, b}, {a}); }));
  Tensor<double> wrong_type({2});
  EXPECT_TRUE(throws(invalid, {"output \"sum\"", "float32[n]", "float64[2]"},
                     [&] { session.run_into({a, b}, {wrong_type}); }));
}

TEST_F(Running, PreparedCallsFollowTheirOwnOrderAndOutliveTheSession) {
  PreparedCall call = load(sum_and_product_model()).prepare({"right", "left"}, {"product", "sum"});
  Tensor<float> product({2});
  Tensor<float> sum({2});
  call.run({b, a}, {product, sum});
  EXPECT_THAT(sum.data(), ElementsAre(11, 22));
  a(0) = 3;
  call.run({b, a}, {product, sum});
  EXPECT_THAT(sum.data(), ElementsAre(13, 22));
  a(0) = 1;
  call.run({b, a}, {sum, product});
  EXPECT_THAT(sum.data(), ElementsAre(10, 40));
  EXPECT_THAT(values_of<float>(PreparedCall(call).run({b, b})[0]), ElementsAre(100, 400));

  EXPECT_TRUE(throws(invalid, {"prepared for 2 inputs, got 1"}, [&] { call.run({a}); }));
  EXPECT_TRUE(throws(invalid, {"by position"}, [&] { call.run({{"left", a}, {"right", b}}); }));
  EXPECT_TRUE(throws(invalid, {"\"right\"", "missing"}, [&] { session.prepare({"left"}); }));
  EXPECT_THAT(values_of<float>(call.run({a, a})["sum"]), ElementsAre(2, 4));
}

TEST_F(Running, ErrorsNameTheInputTheExpectedAndTheActual) {
  EXPECT_TRUE(throws(invalid, {"input \"left\" of math.onnx expects float32[n], got int64[2]"},
                     [&] { session.run({Tensor<std::int64_t>({2}), b}); }));
  EXPECT_TRUE(throws(invalid, {"\"right\"", "float32[n]", "float32[1,2]"},
                     [&] { session.run({a, b.reshaped({1, 2})}); }));
  EXPECT_TRUE(throws(invalid, {"no input \"rigth\"", "did you mean \"right\"?"},
                     [&] { session.run({a, {"rigth", b}}); }));
  EXPECT_TRUE(throws(invalid, {"\"right\" of math.onnx is missing", "float32[n]"},
                     [&] { session.run({a}); }));
  EXPECT_TRUE(throws(invalid, {"\"left\"", "twice"}, [&] { session.run({a, {"left", b}}); }));
  EXPECT_TRUE(throws(invalid, {"too many inputs"}, [&] { session.run({a, b, b}); }));
  EXPECT_TRUE(throws(invalid, {"no output \"logits\"", "\"sum\", \"product\""},
                     [&] { session.run({a, b}, {.outputs = {"logits"}}); }));
  EXPECT_TRUE(throws(ErrorCode::run_failed, {"left: float32[2], right: float32[3]"},
                     [&] { session.run({a, Tensor<float>({3})}); }));
  EXPECT_THAT(values_of<float>(session.run({a, b})[0]), ElementsAre(11, 22));
}

TEST(ShapeErrors, SuggestTheLikelyMistake) {
  const Session session =
      load(identity_model({.element = ElementType::float32, .shape = {{"batch", 3, 8, 8}}}));
  EXPECT_TRUE(throws(invalid, {"float32[batch,3,8,8]", "the channels look last"},
                     [&] { session.run({Tensor<float>({1, 8, 8, 3})}); }));
  EXPECT_TRUE(throws(invalid, {"batch axis looks missing"},
                     [&] { session.run({Tensor<float>({3, 8, 8})}); }));
}

TEST(Lifetimes, NamesShapesAndOutputsOutliveTheSession) {
  std::vector<ValueInfo> inputs;
  Outputs outputs;
  {
    std::optional<Session> first = load(sum_and_product_model());
    inputs = first->inputs();
    const Session moved = *first;
    first.reset();
    const Tensor<float> x({1}, {3});
    for (int run = 0; run < 2; ++run)
      outputs = moved.run({{inputs[0].name, x}, {inputs[1].name, x}});
  }
  EXPECT_EQ(inputs[1].name, "right");
  EXPECT_EQ(to_string(inputs[1].type), "float32[n]");
  EXPECT_THAT(values_of<float>(outputs["product"]), ElementsAre(9));
}

TEST(Lifetimes, AnOutputThatIsAnInputIsACopy) {
  Graph graph;
  graph.output("x", graph.input("x", ElementType::float32, {2}), ElementType::float32, {2});
  const Session session = load(graph);
  Tensor<float> x({2}, {1, 2});
  const Outputs outputs = session.run({x});
  Tensor<float> buffer({2});
  session.run_into({x}, {buffer});
  x(0) = 9;
  EXPECT_THAT(values_of<float>(outputs[0]), ElementsAre(1, 2));
  EXPECT_THAT(buffer.data(), ElementsAre(1, 2));
}

TEST(Threads, ShareOneConstSession) {
  const Session session = load_convolution();
  std::vector<NamedValues> inputs;
  std::vector<std::vector<float>> serial;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    inputs.push_back(random_inputs(session.inputs(),
                                   {.dynamic_size = 12 + static_cast<int>(seed), .seed = seed}));
    serial.push_back(values_of<float>(session.run(inputs.back())[0]));
  }
  std::vector<std::jthread> threads;
  threads.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    threads.emplace_back([&, i] {
      for (int run = 0; run < 50; ++run)
        EXPECT_EQ(values_of<float>(session.run(inputs[i])[0]), serial[i]);
    });
  }
}

}  // namespace
}  // namespace mortar::test
