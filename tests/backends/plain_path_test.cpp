// What works the same on every backend.

#include <gmock/gmock.h>

#include <mortar/loop.hpp>

#include "backends/backend.hpp"
#include "support/files.hpp"
#include "support/stateful_models.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

using PlainPath = OnBackend;
INSTANTIATE_TEST_SUITE_P(Backends, PlainPath, every_backend(), backend_name);

template <class T>
Tensor<T> tensor_of(const Shape& shape, std::initializer_list<T> values) {
  Tensor<T> tensor(shape);
  std::ranges::copy(values, tensor.data().begin());
  return tensor;
}

Tensor<float> pair_of(float first, float second) { return tensor_of<float>({2}, {first, second}); }

void expect_unchanged(const Runtime& runtime, ElementType type) {
  const Session session =
      load(identity_model({.element = type, .shape = {{2, 3}}}), {.runtime = runtime});
  const NamedValues inputs = random_inputs(session.inputs());
  const Outputs outputs = session.run(inputs);
  EXPECT_EQ(describe(outputs["y"]), describe(inputs["x"]));
  EXPECT_TRUE(std::ranges::equal(outputs["y"].tensor().bytes(), inputs["x"].tensor().bytes()))
      << to_string(type);
}

TEST_P(PlainPath, CarriesALoopsState) {
  Loop loop(open(running_total_model()), {.pairs = {{"next", "total"}}});
  const Tensor<float> x = tensor_of<float>({1, 2}, {1, 2});
  loop.run({x});
  loop.run({x});
  EXPECT_THAT(values_of<float>(loop.run({x})["before"]), ElementsAre(-2, -4));
}

TEST_P(PlainPath, NamesTheBackend) {
  const Session session = open(sum_and_product_model());
  EXPECT_THAT(runtime().name(),
              StartsWith(GetParam() == "onnxruntime" ? "ONNX Runtime" : GetParam()));
  EXPECT_THAT(to_string(session.report()), StartsWith(runtime().name() + ": "));
}

TEST_P(PlainPath, GivesSignaturesWithTheNamesOfAxes) {
  const Session session = open(convolution_model());
  ASSERT_EQ(session.inputs().size(), 1);
  EXPECT_EQ(session.inputs()[0].name, "x");
  EXPECT_EQ(to_string(session.inputs()[0].type), "float32[batch,8,height,width]");
  EXPECT_EQ(to_string(session.outputs().at(0).type), "float32[batch,16,height,width]");
}

TEST_P(PlainPath, DoesNotAskForAnInputThatHasADefault) {
  Graph graph;
  const GraphValue offset = graph.input("offset", pair_of(10, 20));
  const GraphValue x = graph.input("x", ElementType::float32, {2});
  graph.output("y", graph.node("Add", {x, offset}));
  const Session session = open(graph);
  ASSERT_EQ(session.inputs().size(), 1);
  Tensor<float> y({2});
  session.run_into({{"x", pair_of(1, 2)}}, {{"y", y}});
  EXPECT_THAT(values_of<float>(y), ElementsAre(11, 22));
}

TEST_P(PlainPath, GivesMetadata) {
  Graph graph = sum_and_product_model();
  graph.metadata() = {"maker", "graph", "org.example", "model", "inside", 7, {{"labels", "a\né"}}};
  const ModelMetadata metadata = open(graph).metadata();
  EXPECT_THAT((std::array{metadata.producer, metadata.graph_name, metadata.domain,
                          metadata.description, metadata.graph_description}),
              ElementsAre("maker", "graph", "org.example", "model", "inside"));
  EXPECT_EQ(metadata.version, 7);
  EXPECT_EQ(metadata.custom, graph.metadata().custom);
}

TEST_P(PlainPath, MatchesInputsAndOutputsByName) {
  Graph graph;
  const GraphValue a = graph.input("a", ElementType::float32, {"n"});
  const GraphValue b = graph.input("b", ElementType::float32, {"n"});
  graph.output("sum", graph.node("Add", {a, b}));
  graph.output("difference", graph.node("Sub", {a, b}));
  const Outputs outputs = open(graph).run({{"b", pair_of(1, 2)}, {"a", pair_of(5, 9)}},
                                          {.outputs = {"difference", "sum"}});
  EXPECT_THAT(values_of<float>(outputs[0]), ElementsAre(4, 7));
  EXPECT_THAT(values_of<float>(outputs[1]), ElementsAre(6, 11));
}

TEST_P(PlainPath, SeesNewContentsOfTheSameBuffers) {
  const Session session = open(sum_and_product_model());
  PreparedCall call = session.prepare({}, {"product"});
  Tensor<float> left = pair_of(0, 1);
  const Tensor<float> right = pair_of(2, 3);
  Tensor<float> product({2});
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    left.data()[0] = value;
    call.run({left, right}, {product});
    EXPECT_THAT(values_of<float>(product), ElementsAre(2 * value, 3));
    EXPECT_THAT(values_of<float>(session.run({left, right})["sum"]), ElementsAre(value + 2, 4));
  }
}

TEST_P(PlainPath, RefusesABufferOfTheWrongSizeAndGoesOn) {
  PreparedCall call = open(sum_and_product_model()).prepare({}, {"sum"});
  const Tensor<float> x = pair_of(1, 2);
  Tensor<float> small({1});
  EXPECT_THROW(call.run({x, x}, {small}), Error);
  EXPECT_THAT(values_of<float>(call.run({x, x})[0]), ElementsAre(2, 4));
}

TEST_P(PlainPath, RunsInTheBackgroundAndFromManyThreads) {
  const Session session = open(sum_and_product_model());
  std::vector<std::future<Outputs>> results;
  for (int i = 0; i < 20; ++i) {
    const Tensor<float> x = pair_of(static_cast<float>(i), 1);
    results.push_back(session.run_async({{"left", x}, {"right", x}}));
  }
  for (int i = 0; i < 20; ++i) {
    EXPECT_THAT(values_of<float>(results[i].get()["sum"]), ElementsAre(2 * i, 2));
  }
}

TEST_P(PlainPath, GivesATransposedOutputInOrder) {
  Graph graph;
  graph.output("y", graph.node("Transpose", {graph.input("x", ElementType::float32, {2, 3})},
                               {{"perm", {1, 0}}}));
  const Outputs outputs = open(graph).run({tensor_of<float>({2, 3}, {1, 2, 3, 4, 5, 6})});
  EXPECT_THAT(values_of<float>(outputs[0]), ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST_P(PlainPath, GivesAShapeAsIntegers) {
  Graph graph;
  graph.output("y", graph.node("Shape", {graph.input("x", ElementType::float32, {"n", 3})}));
  EXPECT_THAT(values_of<std::int64_t>(open(graph).run({Tensor<float>({5, 3})})[0]),
              ElementsAre(5, 3));
}

TEST_P(PlainPath, PassesScalarsEmptyTensorsAndAnyRank) {
  const Session session = open(identity_model({.element = ElementType::float32}));
  for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{2, 1, 2}}) {
    EXPECT_EQ(session.run({Tensor<float>(shape)})[0].tensor().shape(), shape);
  }
}

TEST_P(PlainPath, PassesTheCommonTypes) {
  using enum ElementType;
  for (const ElementType type : {float16, float32, float64, boolean, uint8, uint32, int32, int64}) {
    expect_unchanged(runtime(), type);
  }
}

TEST_P(PlainPath, PassesTheRarerIntegers) {
  using enum ElementType;
  for (const ElementType type : {int8, int16, uint16, uint64}) expect_unchanged(runtime(), type);
}

TEST_P(PlainPath, AgreesWithOnnxRuntimeOnTheSameTensor) {
  const Session reference = load(convolution_model(), {.providers = {Cpu{}}});
  const Session session = open(convolution_model());
  for (const std::int64_t size : {5, 32}) {
    const NamedValues inputs = random_inputs(session.inputs(), {.batch = 2, .dynamic_size = size});
    EXPECT_EQ(compare_outputs(reference.run(inputs), session.run(inputs), 1e-5).at(0).problem, "");
  }
}

TEST_P(PlainPath, HandsAnOutputToAnotherRuntimeAfterItsSessionIsGone) {
  const Outputs first = open(sum_and_product_model()).run({pair_of(1, 2), pair_of(3, 4)});
  const Outputs second = load(sum_and_product_model()).run({first["sum"], first["product"]});
  EXPECT_THAT(values_of<float>(second["sum"]), ElementsAre(7, 14));
}

TEST_P(PlainPath, NamesWhatIsWrongWithAFile) {
  const TemporaryFolder folder;
  const std::vector<std::byte> model = convolution_model().serialize();
  const std::string_view half(reinterpret_cast<const char*>(model.data()), model.size() / 2);
  const auto refuses = [&](std::string_view content, std::string_view phrase) {
    return throws(ErrorCode::invalid_model, {phrase},
                  [&] { Session(folder.write("model.onnx", content), {.runtime = runtime()}); });
  };
  EXPECT_TRUE(refuses("", "empty"));
  EXPECT_TRUE(refuses(half, "truncated"));
  EXPECT_TRUE(refuses("<!DOCTYPE html><html></html>", "not an ONNX model"));
}

TEST_P(PlainPath, NamesAnOperatorThatItLacks) {
  Graph graph;
  graph.output("y", graph.node("org.example::Rare", {graph.input("x", ElementType::float32, {2})}),
               ElementType::float32, {2});
  const ErrorCode code = is_rust() ? ErrorCode::unsupported : ErrorCode::invalid_model;
  EXPECT_TRUE(throws(code, {runtime().name(), "Rare"}, [&] { open(graph); }));
}

// Both Rust engines panic on such input.
TEST_P(PlainPath, SurvivesAFailedRunInSilence) {
  Graph graph;
  const GraphValue x = graph.input("x", ElementType::int64, {1});
  const GraphValue at = graph.input("at", ElementType::int64, {1});
  graph.output("y", graph.node("Gather", {x, at}), ElementType::int64, {1});
  const Session session = open(graph, {.log_level = LogLevel::fatal});
  const auto one = [](std::int64_t value) { return tensor_of<std::int64_t>({1}, {value}); };
  testing::internal::CaptureStderr();
  EXPECT_TRUE(
      throws(ErrorCode::run_failed, {"at: int64[1]"}, [&] { session.run({one(7), one(9)}); }));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(values_of<std::int64_t>(session.run({one(7), one(0)})[0]), ElementsAre(7));
}

}  // namespace
}  // namespace mortar::test
