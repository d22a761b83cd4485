#include <gmock/gmock.h>

#include <cmath>

#include <mortar/verification.hpp>

#include "support/errors.hpp"

namespace mortar::test {
namespace {

using testing::HasSubstr;

TEST(Value, RefusesToBeAnotherKind) {
  const Value list = Value::sequence({Tensor<float>({1})});
  EXPECT_TRUE(
      throws(invalid, {"expected a tensor, got sequence of 1 float32"}, [&] { list.tensor(); }));
  EXPECT_TRUE(throws(invalid, {"empty optional"}, [] { Value().items(); }));
  EXPECT_TRUE(throws(invalid, {"float32 and int32"},
                     [] { Value::sequence({Tensor<float>({1}), Tensor<int>({1})}); }));
}

TEST(Value, MapsComeFromPairsOrTensors) {
  const Value from_pairs =
      Value::map(std::vector<std::pair<std::int64_t, float>>{{2, 0.5}, {1, 3}});
  const Value from_tensors =
      Value::map(Tensor<std::int64_t>({2}, {2, 1}), Tensor<float>({2}, {0.5, 3}));
  EXPECT_EQ(to_string(from_pairs), "map<int64,float32> {2: 0.5, 1: 3}");
  EXPECT_EQ(to_string(from_tensors), to_string(from_pairs));
  EXPECT_TRUE(throws(invalid, {"equal length"},
                     [] { Value::map(Tensor<std::int64_t>({2}), Tensor<float>({3})); }));
  EXPECT_TRUE(throws(invalid, {"int64 or string"},
                     [] { Value::map(Tensor<float>({2}), Tensor<float>({2})); }));
}

TEST(NamedValues, SuggestTheNearestName) {
  NamedValues values{{"logits", Tensor<float>({1})}};
  values.set("logits", Tensor<float>({2}));
  EXPECT_EQ(values["logits"].tensor().size(), 2);
  EXPECT_TRUE(throws(invalid, {"did you mean \"logits\"?"}, [&] { values["Logit"]; }));
  EXPECT_TRUE(throws(invalid, {"position 1 of 1"}, [&] { values[1]; }));
}

std::string problem(const Value& expected, const Value& actual) {
  return compare_outputs({{"y", expected}}, {{"y", actual}}, 1e-2).at(0).problem;
}

TEST(Comparing, NamesEachKindOfFault) {
  const auto pair = [](float first, float second) { return Tensor<float>({2}, {first, second}); };
  EXPECT_EQ(problem(pair(1, 100), pair(1.5, 100)), "");
  EXPECT_EQ(problem(pair(NAN, INFINITY), pair(NAN, INFINITY)), "");
  EXPECT_THAT(problem(pair(1, 100), pair(3, 100)), HasSubstr("differs from the CPU's by up to 2"));
  EXPECT_THAT(problem(pair(1, 100), pair(0, 1e-5F)), HasSubstr("near zero"));
  EXPECT_THAT(problem(pair(1, 100), pair(NAN, 100)), HasSubstr("NaN"));
  EXPECT_THAT(problem(pair(1, INFINITY), pair(9, INFINITY)), HasSubstr("differs"));
  EXPECT_THAT(problem(pair(-1e4, 7), pair(-1e4, 0)), HasSubstr("near zero"));
  EXPECT_THAT(problem(pair(-1e4, 7), pair(0, 7)), HasSubstr("-10000"));
  EXPECT_THAT(problem(Tensor<int>({2}, {30000, 7}), Tensor<int>({2}, {30000, 8})),
              HasSubstr("1 of 2"));
  EXPECT_THAT(problem(pair(1, 2), Tensor<float>({1, 2}, {1, 2})), HasSubstr("float32[1,2]"));
  EXPECT_THAT(problem(Value::sequence({pair(1, 2)}), Value::sequence({pair(2, 1)})),
              HasSubstr("differs"));
  EXPECT_THAT(problem(Tensor<std::string>::scalar("a"), Tensor<std::string>::scalar("b")),
              HasSubstr("strings"));
}

TEST(Outputs, PartsOfATemporaryOutliveIt) {
  const auto make = [] {
    const Value tensor = Tensor<float>({1}, {7});
    return Outputs{{"one", tensor}, {"many", Value::sequence({tensor})}};
  };
  const AnyTensor& tensor = make()["one"].tensor();
  float sum = tensor.as<float>()(0);
  for (const Value& item : make()[1].items()) sum += item.as<float>()(0);
  EXPECT_EQ(sum, 14);
}

TEST(RandomInputs, AxesOfOneNameAgree) {
  const ValueType tokens{.element = ElementType::int64,
                         .shape = std::vector<Dimension>{Dimension("batch"), Dimension("length")}};
  const std::vector<ValueInfo> inputs{{"mask", tokens}, {"ids", tokens}};
  EXPECT_EQ(describe(random_inputs(inputs, {.shapes = {{"ids", {2, 7}}}})["mask"]), "int64[2,7]");
}

TEST(RandomInputs, AreRepeatableAndFollowTheSignature) {
  const std::vector<ValueInfo> inputs{
      {"ids", {.element = ElementType::int64, .shape = {{"batch", "length"}}}},
      {"image", {.element = ElementType::float32, .shape = {{{}, 3}}}}};
  const NamedValues values = random_inputs(inputs, {.shapes = {{"image", {5, 3}}}, .batch = 2});
  EXPECT_EQ(describe(values["ids"]), "int64[2,32]");
  EXPECT_EQ(describe(values["image"]), "float32[5,3]");
  EXPECT_EQ(to_string(random_inputs(inputs)[1]), to_string(random_inputs(inputs)[1]));
  EXPECT_NE(to_string(random_inputs(inputs)[1]), to_string(random_inputs(inputs, {.seed = 1})[1]));
  EXPECT_TRUE(throws(invalid, {"did you mean \"image\"?"},
                     [&] { random_inputs(inputs, {.shapes = {{"imag", {1}}}}); }));
}

}  // namespace
}  // namespace mortar::test
