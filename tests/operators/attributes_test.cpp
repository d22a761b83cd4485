#include "operators/fixture.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;
using Integers = std::vector<std::int64_t>;
using Strings = std::vector<std::string>;

class Attributes : public OnEachRuntime {
 protected:
  static void at_load(const Graph& graph, const std::function<void(const KernelInfo&)>& check) {
    int calls = 0;
    load(graph, {make_operator("test::Copy", [&](const KernelInfo& node) {
           ++calls;
           check(node);
           return &copy_floats;
         })});
    EXPECT_EQ(calls, 1);
  }

  static Session with_inference(const Graph& graph, std::function<void(ShapeInference&)> infer) {
    return load(graph,
                {make_operator("test::Copy", copy_floats, {.infer_shapes = std::move(infer)})});
  }

  static Graph with_attributes() {
    return one_node("test::Copy", {{"i", -3},
                                   {"f", 0.5},
                                   {"s", "naïve"},
                                   {"blank", ""},
                                   {"is", {1, 300}},
                                   {"fs", {1.5, 2.5}},
                                   {"none", Integers{}},
                                   {"ss", {"a", "", "bc"}},
                                   {"t", Tensor<std::int32_t>({2, 1}, {7, 8})},
                                   {"ts", Tensor<std::string>({1}, {"text"})}});
  }

  static void check_plain_kinds(const NodeAttributes& node) {
    EXPECT_EQ(node.attribute<int>("i"), -3);
    EXPECT_EQ(node.attribute("f", 9.0), 0.5);
    EXPECT_EQ(node.attribute<std::string>("s"), "naïve");
    EXPECT_EQ(node.attribute("blank", "default"), "");
    EXPECT_THAT(node.attribute<std::vector<int>>("is"), ElementsAre(1, 300));
    EXPECT_THAT(node.attribute<std::vector<double>>("fs"), ElementsAre(1.5, 2.5));
    EXPECT_THAT(node.attribute("none", Integers{1}), ElementsAre());
    EXPECT_EQ(node.attribute("absent", 4), 4);
    EXPECT_EQ(node.attribute("absent", "default"), "default");
    EXPECT_THAT(node.attribute("absent", Strings{"a"}), ElementsAre("a"));
    EXPECT_FALSE(node.find_attribute<AnyTensor>("absent"));
  }
};
INSTANTIATE_TEST_SUITE_P(, Attributes, each_runtime);

TEST_P(Attributes, OfEveryKind) {
  at_load(with_attributes(), [](const KernelInfo& node) {
    check_plain_kinds(node);
    EXPECT_EQ(node.attribute<AnyTensor>("t").as<std::int32_t>()(1, 0), 8);
    EXPECT_EQ(node.attribute<AnyTensor>("ts").as<std::string>()(0), "text");
    if (GetParam() == "default") {
      EXPECT_THAT(node.attribute<Strings>("ss"), ElementsAre("a", "", "bc"));
    } else {
      EXPECT_TRUE(throws(ErrorCode::unsupported, {"\"ss\"", "1.25"},
                         [&] { node.attribute<Strings>("ss"); }));
    }
  });
}

TEST_P(Attributes, WrongKindOrRangeIsNotGivenTheDefault) {
  at_load(with_attributes(), [](const KernelInfo& node) {
    const auto refused = [&](const char* name, auto otherwise, std::string_view reason) {
      return throws(ErrorCode::invalid_model, {name, reason},
                    [&] { node.attribute(name, otherwise); });
    };
    EXPECT_TRUE(refused("i", 1.0F, "must be a float"));
    EXPECT_TRUE(refused("f", 1, "must be an integer"));
    EXPECT_TRUE(refused("is", "", "must be a string"));
    EXPECT_TRUE(refused("i", Integers{}, "must be a list of integers"));
    EXPECT_TRUE(refused("is", std::vector<float>{}, "must be a list of floats"));
    EXPECT_TRUE(refused("f", AnyTensor(), "must be a tensor"));
    EXPECT_TRUE(refused("i", std::size_t{0}, "out of range: -3"));
    EXPECT_TRUE(refused("i", false, "out of range: -3"));
    EXPECT_TRUE(refused("is", std::vector<std::uint8_t>{}, "out of range: 300"));
  });
}

TEST_P(Attributes, MissingOneFailsTheLoad) {
  EXPECT_TRUE(throws(ErrorCode::invalid_model,
                     {"node \"the_node\" (test::Copy)", "attribute \"scale\" is missing"}, [] {
                       at_load(one_node("test::Copy"),
                               [](const KernelInfo& node) { node.attribute<float>("scale"); });
                     }));
}

TEST_P(Attributes, NodeDescribesItself) {
  at_load(one_node("test::Copy"), [](const KernelInfo& node) {
    EXPECT_EQ(node.node_name(), "the_node");
    ASSERT_EQ(node.inputs().size(), 1);
    EXPECT_EQ(to_string(node.inputs()[0].type), "float32[n]");
    EXPECT_EQ(node.outputs().at(0).name, "y");
    EXPECT_FALSE(node.constant_input(0));
    EXPECT_FALSE(node.constant_input(5));
  });
}

TEST_P(Attributes, ConstantInputOutlivesTheLoad) {
  const auto op = make_operator("test::Weights", [](const KernelInfo& node) {
    return [weights = node.constant_input(1).value().as<float>()](const Floats&, const Floats&,
                                                                  KernelOutput<float> y) {
      copy_floats(weights.view(), y);
    };
  });
  Graph graph;
  graph.output("y", graph.node("test::Weights", {graph.input("x", ElementType::float32, {}),
                                                 graph.constant(Tensor<float>({2}, {5, 6}))}));
  EXPECT_THAT(values_of<float>(load(graph, {op}).run({Tensor<float>::scalar(0)})[0]),
              ElementsAre(5, 6));
}

TEST_P(Attributes, InShapeInference) {
  const Session session = with_inference(with_attributes(), [](ShapeInference& node) {
    check_plain_kinds(node);
    EXPECT_THAT(node.attribute<Strings>("ss"), ElementsAre("a", "", "bc"));
    node.set_output(0, {node.input(0).at(0), node.attribute<Integers>("is").at(1), {}});
  });
  EXPECT_THAT(to_string(session.outputs()[0].type), testing::StartsWith("float32[n,300,"));
  EXPECT_FALSE(session.outputs()[0].type.shape->at(2).is_fixed());
}

TEST_P(Attributes, UnknownRankIsNotTakenForAScalar) {
  Graph graph;
  const auto copy = graph.node("test::Copy", {graph.input("x", {.element = ElementType::float32})});
  graph.output("y", graph.node("Shape", {copy}));
  const Session session =
      with_inference(graph, [](ShapeInference& node) { node.set_output(0, node.input(0)); });
  EXPECT_THAT(values_of<std::int64_t>(session.run({Tensor<float>({2, 3})})[0]), ElementsAre(2, 3));
}

TEST_P(Attributes, ExceptionInShapeInferenceFailsTheLoad) {
  EXPECT_TRUE(throws(ErrorCode::invalid_model, {"needs two axes"}, [] {
    with_inference(one_node("test::Copy"),
                   [](ShapeInference&) { throw std::invalid_argument("needs two axes"); });
  }));
}

}  // namespace
}  // namespace mortar::test
