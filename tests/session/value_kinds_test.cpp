// Each kind of value makes the trip through a real runtime.

#include <gmock/gmock.h>

#include <algorithm>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;
using testing::Pair;
using enum ElementType;

ValueType sequence_of(const ValueType& item) {
  return {.kind = ValueKind::sequence, .contained = {item}};
}

TEST(Tensors, OfEveryTypeKeepTheirBytes) {
  for (const ElementType type :
       {float32, float64, float16, bfloat16, int8, int16, int32, int64, uint8, uint16, uint32,
        uint64, boolean, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz}) {
    const Session session = load(identity_model({.element = type}));
    for (const Shape& shape :
         {Shape{}, Shape{0}, Shape{2, 0, 3}, Shape{3, 5}, Shape{1, 2, 1, 2, 1, 2, 1, 2}}) {
      const NamedValues inputs = random_inputs(session.inputs(), {.shapes = {{"x", shape}}});
      const AnyTensor output = session.run(inputs)[0].tensor();
      EXPECT_EQ(describe(output), describe(inputs[0]));
      EXPECT_TRUE(std::ranges::equal(output.bytes(), inputs[0].tensor().bytes()))
          << describe(output);
    }
  }
}

TEST(Tensors, OfFourBitsHoldAnOddCount) {
  if (Runtime::load().api_version() < 19) GTEST_SKIP() << "4-bit types need ONNX Runtime 1.19";
  Graph graph({.opset = 21});
  const GraphValue half = graph.constant(Tensor<float>::scalar(0.5F));
  graph.output("y", graph.node("DequantizeLinear", {graph.input("x", int4, {3}), half}));
  Tensor<Int4x2> x({3});
  x.data()[0].set(0, -8);
  x.data()[0].set(1, 7);
  x.data()[1].set(0, -1);
  EXPECT_THAT(values_of<float>(load(graph).run({x})[0]), ElementsAre(-4, 3.5, -0.5));
}

TEST(Tensors, OfTheNewestTypesAreNumberedAsTheRuntimeDoes) {
  if (Runtime::load().version() < "1.31") GTEST_SKIP() << "this runtime may lack these types";
  for (const ElementType type : {float8_e8m0, uint2, int2}) {
    Graph graph({.opset = 25});
    graph.output("y", graph.node("Cast", {graph.input("x", float32, {1})}, {{"to", type}}));
    const AnyTensor y = load(graph).run({Tensor<float>({1}, {1})})[0].tensor();
    EXPECT_EQ(y.type(), type);
    EXPECT_EQ(y.number_at(0), 1);
  }
}

TEST(Float16Tensors, KeepAllBitPatternsAndConvertAsTheRuntimeDoes) {
  Tensor<Float16> all({65536});
  std::uint16_t bits = 0;
  for (Float16& value : all.data()) value = Float16::from_bits(bits++);
  const Session identity = load(identity_model({.element = float16}));
  EXPECT_TRUE(std::ranges::equal(identity.run({all})[0].tensor().bytes(), all.bytes()));

  const Value half = identity.run({Tensor<Float16>::scalar(Float16(0.5F))})[0];
  EXPECT_EQ(static_cast<float>(half.as<Float16>()()), 0.5F);
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"float16[]", "as float32"}, [&] { half.as<float>(); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"as bfloat16"}, [&] { half.as<BFloat16>(); }));
}

template <class Small>
void expect_to_round_as_the_runtime_does() {
  Tensor<float> numbers({4000});
  int step = 0;
  // Steps of 1/32 of a binade include every tie of the 8-bit kinds.
  for (float& number : numbers.data()) {
    number = std::ldexp(1 + static_cast<float>(step % 32) / 32, step / 64 - 30) *
             (step % 64 < 32 ? 1 : -1.0F);
    if (step++ % 5 == 0) number *= 1.0007F;
  }
  Graph graph({.opset = 19});
  graph.output(
      "y", graph.node("Cast", {graph.input("x", float32, {4000})}, {{"to", Small::element_type}}));
  const Tensor<Small> rounded = load(graph).run({numbers})[0].template as<Small>();
  for (int i = 0; i < 4000; ++i) {
    ASSERT_EQ(static_cast<float>(Small(numbers(i))), static_cast<float>(rounded(i)))
        << to_string(Small::element_type) << ' ' << numbers(i);
  }
}

TEST(SmallFloats, RoundAsTheRuntimeDoes) {
  expect_to_round_as_the_runtime_does<Float16>();
  expect_to_round_as_the_runtime_does<BFloat16>();
  expect_to_round_as_the_runtime_does<Float8E4M3FN>();
  expect_to_round_as_the_runtime_does<Float8E5M2>();
  if (Runtime::load().api_version() < 20)
    GTEST_SKIP() << "it rounds tiny negative FNUZ numbers to NaN";
  expect_to_round_as_the_runtime_does<Float8E4M3FNUZ>();
  expect_to_round_as_the_runtime_does<Float8E5M2FNUZ>();
}

TEST(Strings, KeepEveryByte) {
  const std::vector<std::string> texts{"", std::string("a\0b", 3), "日本語",
                                       std::string(1 << 20, 'x')};
  const Value output =
      load(identity_model({.element = string})).run({Tensor<std::string>({2, 2}, texts)})[0];
  EXPECT_EQ(output.tensor().shape(), Shape({2, 2}));
  EXPECT_EQ(values_of<std::string>(output), texts);
}

TEST(Sequences, GoInAndComeOutEvenWhenEmpty) {
  Graph graph;
  const GraphValue list = graph.input("list", sequence_of({.element = float32}));
  graph.output("longer", graph.node("SequenceInsert", {list, graph.input("item", float32, {1})}));
  const Session session = load(graph);
  EXPECT_EQ(to_string(session.inputs()[0].type), "sequence<float32>");

  const Value one = session.run({Value::sequence({}), Tensor<float>({1}, {1})})[0];
  const Value two = session.run({one, Tensor<float>({1}, {2})})[0];
  ASSERT_EQ(two.items().size(), 2);
  EXPECT_THAT(values_of<float>(two.items()[0]), ElementsAre(1));
  EXPECT_THAT(values_of<float>(two.items()[1]), ElementsAre(2));
  EXPECT_TRUE(throws(
      ErrorCode::invalid_argument, {"sequence<float32>", "sequence of 1 int32"},
      [&] { session.run({Value::sequence({Tensor<std::int32_t>({1})}), Tensor<float>({1})}); }));
}

TEST(Maps, GoInAndComeOut) {
  Graph graph;
  const std::vector<std::string> labels{"cat", "dog"};
  const GraphValue counts = graph.input(
      "counts", {.kind = ValueKind::map, .element = string, .contained = {{.element = float32}}});
  const GraphValue row =
      graph.node("ai.onnx.ml::DictVectorizer", {counts}, {{"string_vocabulary", labels}});
  graph.output("scores",
               graph.node("ai.onnx.ml::ZipMap", {row}, {{"classlabels_strings", labels}}));
  const Session session = load(graph);
  EXPECT_EQ(to_string(session.outputs()[0].type), "sequence<map<string,float32>>");

  const Value scores = session.run({Value::map(std::map<std::string, float>{{"dog", 3}})})[0];
  ASSERT_EQ(scores.items().size(), 1);
  EXPECT_THAT((scores.items()[0].pairs<std::string, float>()),
              ElementsAre(Pair("cat", 0), Pair("dog", 3)));
}

TEST(Optionals, MayHoldSomethingOrNothing) {
  const ValueType maybe{.element = float32, .shape = {{1}}, .optional = true};
  Graph graph;
  graph.output("has", graph.node("OptionalHasElement", {graph.input("x", maybe)}));
  graph.output("nothing", graph.node("Optional", {}, {{"type", ValueType{.element = float32}}}));
  const Session session = load(graph);
  EXPECT_EQ(to_string(session.inputs()[0].type), "optional<float32[1]>");

  EXPECT_TRUE(session.run({Tensor<float>({1})})["has"].as<bool>()());
  EXPECT_FALSE(session.run({Value()})["has"].as<bool>()());
  EXPECT_FALSE(session.run({})["has"].as<bool>()());
  EXPECT_FALSE(session.run({})["nothing"].has_value());
}

}  // namespace
}  // namespace mortar::test
