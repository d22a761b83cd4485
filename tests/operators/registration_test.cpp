#include "operators/fixture.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;
using Registration = OnEachRuntime;
INSTANTIATE_TEST_SUITE_P(, Registration, each_runtime);

Operator constant(float value, const OperatorOptions& options = {}) {
  const auto kernel = [value](const Floats&, KernelOutput<float> y) { y.allocate({})() = value; };
  return make_operator("test::Fixed", kernel, options);
}

float result_of(const Session& session) {
  return session.run({Tensor<float>({1})})[0].as<float>()();
}

template <class T>
struct Negate {
  void operator()(const TensorView<const T>& x, KernelOutput<T> y) const {
    std::ranges::transform(x.data(), y.allocate(x.shape()).data().begin(), std::negate());
  }
};

TEST_P(Registration, SessionKeepsItsOperatorsAliveAndThenLetsThemGo) {
  std::weak_ptr<float> watcher;
  std::optional<Session> session = [&] {
    auto captured = std::make_shared<float>(42);
    watcher = captured;
    const auto kernel = [captured](const Floats&, KernelOutput<float> y) {
      y.allocate({})() = *captured;
    };
    return load(one_node("test::Captured"), {make_operator(std::string("test::Captured"), kernel)});
  }();
  EXPECT_EQ(result_of(*session), 42);
  session.reset();
  EXPECT_TRUE(watcher.expired());
}

TEST_P(Registration, OverloadsWithDifferentOutputTypes) {
  const OperatorOptions same{.infer_shapes = [](auto& node) { node.set_output(0, node.input(0)); }};
  const std::vector operators{make_operator<Negate<float>>("test::Negate", same),
                              make_operator<Negate<std::int64_t>>("test::Negate", same)};
  Graph graph;
  graph.output("a", graph.node("test::Negate", {graph.input("f", ElementType::float32, {1})}));
  graph.output("b", graph.node("test::Negate", {graph.input("i", ElementType::int64, {2})}));
  const Session session = load(graph, operators);
  EXPECT_EQ(to_string(session.outputs()[1].type), "int64[2]");
  const auto outputs = session.run({Tensor<float>({1}, {1.5}), Tensor<std::int64_t>({2}, {3, -4})});
  EXPECT_THAT(values_of<float>(outputs["a"]), ElementsAre(-1.5));
  EXPECT_THAT(values_of<std::int64_t>(outputs["b"]), ElementsAre(-3, 4));

  EXPECT_TRUE(throws(ErrorCode::invalid_model, {"Negate"},
                     [&] { load(one_node("test::Negate", {}, ElementType::int8), operators); }));
}

TEST_P(Registration, ModelsVersionChoosesTheOperator) {
  const std::vector operators{constant(1, {.last_version = 2}),
                              constant(3, {.first_version = 3, .last_version = 4})};
  const auto at = [&](int version) {
    const GraphOptions options{.domains = {{"test", version}}};
    return load(one_node("test::Fixed", {}, ElementType::float32, options), operators);
  };
  EXPECT_EQ(result_of(at(1)), 1);
  EXPECT_EQ(result_of(at(2)), 1);
  EXPECT_EQ(result_of(at(3)), 3);
  EXPECT_EQ(result_of(at(4)), 3);
  EXPECT_TRUE(throws(ErrorCode::invalid_model, {"test::Fixed (versions 3 to 4)"}, [&] { at(5); }));
}

TEST_P(Registration, SessionsDoNotSeeEachOthersOperators) {
  const Session first = load(one_node("test::Fixed"), {constant(1)});
  const Session second = load(one_node("test::Fixed"), {constant(2)});
  EXPECT_EQ(result_of(first), 1);
  EXPECT_EQ(result_of(second), 2);
  EXPECT_TRUE(throws(ErrorCode::invalid_model, {"Fixed", "--ops"},
                     [] { load(one_node("test::Fixed"), {}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_model, {"Fixt", "Given: test::Fixed"},
                     [] { load(one_node("test::Fixt"), {constant(1)}); }));
}

TEST_P(Registration, OverloadsThatCannotBeToldApart) {
  const auto refused = [](const Operator& second, std::string_view reason) {
    return throws(ErrorCode::invalid_argument, {"test::Fixed", reason},
                  [&] { load(one_node("test::Fixed"), {constant(1), second}); });
  };
  EXPECT_TRUE(refused(make_operator("test::Fixed", [](const Floats&, KernelOutput<int>) {}),
                      "take the same inputs"));
  EXPECT_TRUE(
      refused(make_operator("test::Fixed", [](KernelOutput<int>) {}), "same inputs and outputs"));
}

TEST_P(Registration, OverloadForAProviderThatIsNotInUse) {
  const std::vector operators{
      constant(2, {.provider = "CUDAExecutionProvider", .host_inputs = {0}}), constant(1)};
  EXPECT_EQ(result_of(load(one_node("test::Fixed"), operators)), 1);
}

TEST_P(Registration, AProviderGoesByTheRuntimesName) {
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"test::Fixed", "CPUExecutionProvider"},
                     [&] { load(one_node("test::Fixed"), {constant(1, {.provider = "cpu"})}); }));
}

#if defined(MORTAR_EXAMPLE_OPS)
TEST_P(Registration, LibraryBesideOwnOperators) {
  Graph graph;
  const auto x = graph.input("x", ElementType::float32, {1});
  const auto sum = graph.node("mortar.examples::ScaledAdd", {x, x}, {{"scale", 2.0}});
  graph.output("y", graph.node("test::Negate", {sum}));
  for (int session = 0; session < 2; ++session) {
    const Session loaded = load(graph, {make_operator<Negate<float>>("test::Negate")},
                                {.operator_libraries = {MORTAR_EXAMPLE_OPS}});
    EXPECT_THAT(values_of<float>(loaded.run({Tensor<float>({1}, {3})})[0]), ElementsAre(-9));
  }
}
#endif

TEST(Definition, BadNamesAndOptions) {
  for (const char* name : {"Copy", "::Copy", "test::"}) {
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"domain::Type", name},
                       [&] { make_operator(name, copy_floats); }));
  }
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"3 to 2"},
                     [] { constant(0, {.first_version = 3, .last_version = 2}); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, {"optional inputs"}, [] {
    make_operator("test::Op", [](const std::optional<Floats>&, KernelOutput<float>) {},
                  {.infer_shapes = [](ShapeInference&) {}});
  }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"host_inputs"},
                     [] { constant(0, {.host_inputs = {1}}); }));
}

}  // namespace
}  // namespace mortar::test
