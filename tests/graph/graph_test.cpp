#include <gmock/gmock.h>

#include <random>

#include <mortar/graph.hpp>
#include <mortar/model_info.hpp>
#include <mortar/session.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

using enum ElementType;
using testing::ElementsAre;

/// y = flag ? x + weight : x, where both branches use values from outside.
Graph branching(const GraphOptions& options = {}) {
  Graph graph(options);
  const auto x = graph.input("x", float32, {"n"});
  const auto flag = graph.input("flag", Tensor<bool>::scalar(true));
  const auto weight = graph.constant("weight", Tensor<float>::scalar(10));
  Graph then_branch;
  then_branch.output("y", then_branch.node("Add", {x, weight}));
  Graph else_branch;
  else_branch.output("y", x);
  const auto y =
      graph.node("If", {flag}, {{"then_branch", then_branch}, {"else_branch", else_branch}});
  graph.output("y", y, float32, {"n"});
  return graph;
}

TEST(Graph, RunsOnTheOldestRuntimeAndTheDefaultOne) {
  Graph graph;
  const auto x = graph.input("x", float32, {"batch", 3});
  const auto clipped = graph.node("Clip", {x, {}, graph.constant(Tensor<float>::scalar(4))});
  const auto joined = graph.node("Concat", {clipped, x}, {{"axis", 0}});
  const auto turned = graph.node("Transpose", {joined}, {{"perm", {1, 0}}});
  const auto k = graph.node("Constant", {}, {{"value", Tensor<std::int64_t>({1}, {1})}});
  const auto [least, where] = graph.node<2>("TopK", {turned, k}, {{"largest", false}});
  graph.output("least", graph.node("LeakyRelu", {least}, {{"alpha", 0.5}}));
  graph.output("where", graph.node("Cast", {where}, {{"to", int32}}), int32, {3, 1});
  for (const Runtime& runtime : {Runtime::load(asset("ort-1-17")), Runtime::load()}) {
    const auto outputs = load(graph, {.runtime = runtime}).run({Tensor<float>({1, 3}, {-2, 1, 9})});
    EXPECT_THAT(values_of<float>(outputs["least"]), ElementsAre(-1, 1, 4));
    EXPECT_THAT(values_of<int>(outputs["where"]), ElementsAre(0, 0, 0));
  }
}

TEST(Graph, AddsIdentityNodesOnlyWhereNamesNeedThem) {
  Graph graph;
  const auto x = graph.input("x", float32, {});
  const auto y = graph.node("Neg", {x});
  graph.output("Neg_0_output", x);
  graph.output("y", y);
  graph.output("again", y);
  EXPECT_EQ(inspect_model(graph.serialize()).operators.at("Identity"), 2);
  const auto outputs = load(graph).run({Tensor<float>::scalar(2)});
  EXPECT_THAT(values_of<float>(outputs[0]), ElementsAre(2));
  EXPECT_THAT(values_of<float>(outputs["y"]), ElementsAre(-2));
  EXPECT_THAT(values_of<float>(outputs["again"]), ElementsAre(-2));
}

TEST(Graph, SubgraphsDefaultsAndNamedConstants) {
  const Tensor<float> x({1}, {1});
  const Session session = load(branching());
  EXPECT_THAT(values_of<float>(session.run({x})[0]), ElementsAre(11));
  EXPECT_THAT(values_of<float>(session.run({x, {"flag", Tensor<bool>::scalar(false)}})[0]),
              ElementsAre(1));
  const SessionOptions replaced{.shared_initializers = {{"weight", Tensor<float>::scalar(20)}}};
  EXPECT_THAT(values_of<float>(load(branching(), replaced).run({x})[0]), ElementsAre(21));
}

TEST(Graph, LoopWhoseBodyReusesOuterNames) {
  Graph body;
  body.input("count", int64, {});
  body.output("go_on", body.input("go", boolean, {}));
  const auto carried = body.input("x", float32, {});
  body.output("y", body.node("Add", {carried, carried}));
  Graph graph;
  const auto x = graph.input("x", float32, {});
  graph.output("y", graph.node("Loop", {graph.input("count", int64, {}), {}, x}, {{"body", body}}));
  EXPECT_THAT(values_of<float>(
                  load(graph).run({Tensor<float>::scalar(3), Tensor<std::int64_t>::scalar(4)})[0]),
              ElementsAre(48));
}

TEST(Graph, SequencesMapsOptionalsAndOtherDomains) {
  const ValueType floats{.element = float32};
  Graph graph;
  const auto list = graph.input("list", {.kind = ValueKind::sequence, .contained = {floats}});
  const auto row = graph.input("row", float32, {1, 2});
  graph.input("map", {.kind = ValueKind::map, .element = string, .contained = {floats}});
  graph.input("maybe", {.element = int8, .shape = {{2, Dimension()}}, .optional = true});
  graph.output("length", graph.node("SequenceLength", {list}));
  graph.output("nothing", graph.node("Optional", {}, {{"type", floats}}));
  graph.output("named",
               graph.node("ai.onnx.ml::ZipMap", {row}, {{"classlabels_strings", {"a", "b"}}}));
  const Session session = load(graph);
  EXPECT_EQ(session.inputs()[0].type.kind, ValueKind::sequence);
  EXPECT_EQ(session.inputs()[2].type.element, string);
  EXPECT_TRUE(session.inputs()[3].type.optional);
  EXPECT_THAT(*session.inputs()[3].type.shape, ElementsAre(2, Dimension()));
  EXPECT_TRUE(session.outputs()[1].type.optional);
  EXPECT_EQ(session.outputs()[2].type.contained.at(0).kind, ValueKind::map);
}

TEST(Graph, SavesWhatItSerializes) {
  const TemporaryFolder folder;
  Graph graph = branching({.opset = 21, .metadata = {.description = "héllo", .version = 7}});
  graph.metadata().custom["key"] = "value";
  graph.save(folder.path() / "m.onnx");
  EXPECT_EQ(std::filesystem::file_size(folder.path() / "m.onnx"), graph.serialize().size());
  EXPECT_EQ(branching().serialize(), branching().serialize());
  EXPECT_EQ(inspect_model(folder.path() / "m.onnx").ir_version, 10);
  const ModelMetadata metadata = Session(folder.path() / "m.onnx").metadata();
  EXPECT_EQ(metadata.description, "héllo");
  EXPECT_EQ(metadata.version, 7);
  EXPECT_EQ(metadata.custom.at("key"), "value");
}

TEST(Graph, MadeUpNodeNamesYieldToTheUsers) {
  Graph graph;
  const auto negated = graph.node("Neg", {graph.input("x", float32, {})});
  graph.output("y", graph.node("Abs", {negated}, {}, "Neg_0"));
  EXPECT_EQ(load(graph).run({Tensor<float>::scalar(2)})[0].as<float>()(), 2);
}

TEST(Graph, Mistakes) {
  const auto refused = [](std::string_view reason,
                          const std::function<void(Graph&, GraphValue)>& build) {
    return throws(ErrorCode::invalid_argument, {reason}, [&] {
      Graph graph;
      build(graph, graph.input("x", float32, {}));
      graph.serialize();
    });
  };
  EXPECT_TRUE(refused("no outputs", [](Graph&, GraphValue) {}));
  EXPECT_TRUE(refused("named \"x\"", [](Graph& g, GraphValue) { g.input("x", int8, {}); }));
  EXPECT_TRUE(refused("no value", [](Graph& g, GraphValue) { g.output("y", {}); }));
  EXPECT_TRUE(refused("element type", [](Graph& g, GraphValue) { g.input("z", ValueType{}); }));
  EXPECT_TRUE(
      refused("twice", [](Graph& g, GraphValue x) { g.node("A", {x}, {{"a", 1}, {"a", 2}}); }));
  EXPECT_TRUE(refused("node \"Neg_0\" uses a value", [](Graph& g, GraphValue) {
    g.output("y", g.node("Neg", {Graph().input("x", float32, {})}));
  }));
}

TEST(Embedding, ChainsOneModelTwiceUnderTheSameNames) {
  const auto model = branching({.opset = 16}).serialize();
  Graph graph({.opset = 16});
  const auto x = graph.input("x", float32, {"n"});
  const auto yes = graph.constant(Tensor<bool>::scalar(true));
  const auto first = graph.embed(model, {{"x", graph.node("Neg", {x})}, {"flag", yes}});
  graph.output("y", graph.embed(model, {{"x", first["y"]}})[0]);
  EXPECT_EQ(graph.opset(), 16);
  const Session session = load(graph);
  const Tensor<float> one({1}, {1});
  EXPECT_EQ(to_string(session.outputs()[0].type), "float32[n]");
  EXPECT_THAT(values_of<float>(session.run({one})[0]), ElementsAre(19));
  EXPECT_THAT(values_of<float>(session.run({one, {"flag", Tensor<bool>::scalar(false)}})[0]),
              ElementsAre(9));
}

TEST(Embedding, StepsAroundARealModel) {
  const auto model = asset("ocr-v4") / "ch_ppocr_mobile_v2.0_cls_infer.onnx";
  Graph graph({.opset = static_cast<int>(inspect_model(model).opsets.at("ai.onnx"))});
  const auto pixels = graph.input("x", uint8, {1, 3, 48, 192});
  const auto scaled = graph.node("Div", {graph.node("Cast", {pixels}, {{"to", float32}}),
                                         graph.constant(Tensor<float>::scalar(255))});
  const auto scores = graph.embed(model, {{"x", scaled}})[0];
  graph.output("scores", scores);
  graph.output("class", graph.node("ArgMax", {scores}, {{"axis", 1}}));

  Tensor<std::uint8_t> bytes({1, 3, 48, 192});
  Tensor<float> floats(bytes.shape());
  std::mt19937 random(1);
  std::ranges::generate(bytes.data(), [&] { return static_cast<std::uint8_t>(random()); });
  std::ranges::transform(bytes.data(), floats.data().begin(),
                         [](float byte) { return byte / 255; });
  const auto expected = values_of<float>(Session(model).run({floats})[0]);
  const auto outputs = load(graph).run({bytes});
  EXPECT_THAT(values_of<float>(outputs["scores"]),
              testing::Pointwise(testing::FloatNear(1e-4), expected));
  EXPECT_THAT(values_of<std::int64_t>(outputs["class"]), ElementsAre(expected[1] > expected[0]));
}

TEST(Embedding, NeverChangesTheMeaningOfEarlierNodes) {
  Graph graph;
  const auto scores = graph.node("Softmax", {graph.input("scores", ElementType::float32, {2})});
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"Graph({.opset = 16})"},
                     [&] { graph.embed(branching({.opset = 16}).serialize(), {{"x", scores}}); }));

  Graph older({.domains = {{"ai.onnx.ml", 1}}});
  older.output("y", older.node("ai.onnx.ml::Binarizer", {older.input("x", float32, {2})}));
  const auto flags = graph.node("ai.onnx.ml::Binarizer", {scores});
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"version 1 of ai.onnx.ml", "uses 3"},
                     [&] { graph.embed(older.serialize(), {{"x", flags}}); }));
}

TEST(Embedding, MistakesLeaveTheGraphAsItWas) {
  const auto model = branching({.opset = 16}).serialize();
  Graph graph;
  const auto x = graph.input("x", float32, {});
  graph.output("y", x);
  const auto before = graph.serialize();
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"\"flga\"", "flag"},
                     [&] { graph.embed(model, {{"x", x}, {"flga", x}}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"named \"x\""}, [&] { graph.embed(model); }));
  EXPECT_TRUE(throws(ErrorCode::not_found, {"absent.onnx"}, [&] { graph.embed("absent.onnx"); }));
  EXPECT_EQ(graph.serialize(), before);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"version 16", "uses 18"},
                     [&] { Graph({.opset = 18}).embed(model); }));
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"no output \"z\""}, [&] { Graph().embed(model)["z"]; }));
}

TEST(Embedding, DamagedModelsThrowOnlyErrors) {
  const auto model = branching().serialize();
  std::mt19937 random(2);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    auto damaged = model;
    damaged[random() % damaged.size()] = static_cast<std::byte>(random());
    try {
      Graph graph;
      graph.output("out", graph.embed(damaged)[0]);
      graph.serialize();
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace mortar::test
