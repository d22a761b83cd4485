#include <atomic>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>

#include "operators/fixture.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;
using Kernels = OnEachRuntime;
INSTANTIATE_TEST_SUITE_P(, Kernels, each_runtime);

Tensor<float> one_two() { return {{2}, {1, 2}}; }

TEST_P(Kernels, OptionalInputsAndOutputs) {
  const auto op = make_operator(
      "test::Sum",
      [](const Floats& a, const std::optional<Floats>& b, const std::optional<Floats>& c,
         std::optional<KernelOutput<float>> copy, KernelOutput<float> sum) {
        if (copy) copy_floats(a, *copy);
        sum.allocate({})() = a(0) + (b ? 10 * (*b)(0) : 0) + (c ? 100 * (*c)(0) : 0);
      });
  Graph graph;
  const auto x = graph.input("x", ElementType::float32, {2});
  const auto [copy, all] = graph.node<2>("test::Sum", {x, x, x});
  graph.output("copy", copy);
  graph.output("all", all);
  graph.output("gap", graph.node<2>("test::Sum", {x, {}, x})[1]);
  graph.output("short", graph.node<2>("test::Sum", {x})[1]);
  const auto outputs = load(graph, {op}).run({one_two()});
  EXPECT_THAT(values_of<float>(outputs["copy"]), ElementsAre(1, 2));
  EXPECT_THAT(values_of<float>(outputs["all"]), ElementsAre(111));
  EXPECT_THAT(values_of<float>(outputs["gap"]), ElementsAre(101));
  EXPECT_THAT(values_of<float>(outputs["short"]), ElementsAre(1));
}

TEST_P(Kernels, OptionalOutputThatTheNodeLeavesOut) {
  const auto op = make_operator(
      "test::Copy",
      [](const Floats& x, KernelOutput<float> y, std::optional<KernelOutput<bool>> unwanted) {
        EXPECT_FALSE(unwanted);
        copy_floats(x, y);
      },
      {.infer_shapes = [](ShapeInference& node) {
        node.set_output(0, node.input(0));
        node.set_output(1, {1});
      }});
  const Session session = load(one_node("test::Copy"), {op});
  EXPECT_THAT(values_of<float>(session.run({one_two()})[0]), ElementsAre(1, 2));
}

// The runtime numbers these types differently from ONNX.
TEST(KernelTypes, TwoBitIntegersKeepTheirType) {
  const auto op =
      make_operator("test::Widen", [](const TensorView<const Int2x4>& x, KernelOutput<float> y) {
        EXPECT_EQ(x.type(), ElementType::int2);
        y.allocate({})() = static_cast<float>(x.number_at(0));
      });
  Tensor<Int2x4> x({4});
  x.data()[0].set(0, -2);
  const Graph graph = one_node("test::Widen", {}, ElementType::int2, {.opset = 25});
  const Session session = Session::from_bytes(graph.serialize(), {.operators = {op}});
  EXPECT_THAT(values_of<float>(session.run({x})[0]), ElementsAre(-2));
}

TEST_P(Kernels, VariadicInputsAndOutputs) {
  const auto op = make_operator("test::Reverse", [](const std::vector<Floats>& in,
                                                    const std::vector<KernelOutput<float>>& out) {
    for (std::size_t i = 0; i < in.size(); ++i) copy_floats(in[in.size() - 1 - i], out.at(i));
  });
  constexpr int count = 70;
  Graph graph;
  std::vector<GraphValue> inputs{graph.input("x", ElementType::float32, {2})};
  for (int i = 1; i < count; ++i) {
    inputs.push_back(graph.constant(Tensor<float>::scalar(static_cast<float>(i))));
  }
  const auto reversed = graph.node(count, "test::Reverse", inputs);
  graph.output("first", reversed.front());
  graph.output("last", reversed.back());
  const auto outputs = load(graph, {op}).run({one_two()});
  EXPECT_THAT(values_of<float>(outputs["first"]), ElementsAre(count - 1));
  EXPECT_THAT(values_of<float>(outputs["last"]), ElementsAre(1, 2));
}

TEST_P(Kernels, InputsOfAnyType) {
  const auto op = make_operator("test::Describe",
                                [](const std::vector<AnyView>& in, KernelOutput<std::string> out) {
                                  const auto text = out.allocate({std::ssize(in)}).data();
                                  for (std::size_t i = 0; i < in.size(); ++i)
                                    text[i] = describe(in[i]);
                                });
  Graph graph;
  graph.output("y", graph.node("test::Describe",
                               {graph.input("x", ElementType::float32, {2}),
                                graph.constant(Tensor<std::string>({1, 0})),
                                graph.constant(Tensor<std::int8_t>({1, 1, 1, 1, 1, 1, 1, 2}))}));
  EXPECT_THAT(values_of<std::string>(load(graph, {op}).run({one_two()})[0]),
              ElementsAre("float32[2]", "string[1,0]", "int8[1,1,1,1,1,1,1,2]"));
}

TEST_P(Kernels, OutputOfTheInputsType) {
  const auto op = make_operator("test::Copy", [](const AnyView& x, AnyKernelOutput y) {
    std::ranges::copy(x.bytes(), static_cast<std::byte*>(y.allocate(x.shape()).raw_data()));
  });
  const Session session = load(one_node("test::Copy", {}, ElementType::int16), {op});
  EXPECT_THAT(values_of<std::int16_t>(session.run({Tensor<std::int16_t>({2}, {-3, 4})})[0]),
              ElementsAre(-3, 4));
}

TEST_P(Kernels, StringsKeepEveryByte) {
  const auto op = make_operator(
      "test::Twice", [](const TensorView<const std::string>& x, KernelOutput<std::string> y) {
        std::ranges::transform(x.data(), y.allocate(x.shape()).data().begin(),
                               [](const std::string& text) { return text + text; });
      });
  const std::string nul("a\0b", 3);
  const std::string long_text(1000, 'x');
  const Session session = load(one_node("test::Twice", {}, ElementType::string), {op});
  EXPECT_THAT(
      values_of<std::string>(session.run({Tensor<std::string>({3}, {"", nul, long_text})})[0]),
      ElementsAre("", nul + nul, long_text + long_text));
  EXPECT_EQ(session.run({Tensor<std::string>({0})})[0].tensor().size(), 0);
}

TEST_P(Kernels, FailuresNameTheNodeAndLeaveTheSessionUsable) {
  const auto op = make_operator("test::Moody", [](const Floats& x, KernelOutput<float> y) {
    if (x(0) == 0) throw std::runtime_error("zero is not allowed");
    if (x(0) == 2) throw 2;  // NOLINT(bugprone-std-exception-baseclass)
    if (x(0) == 3) return;
    if (x(0) == 4) y.allocate({7});
    copy_floats(x, y);
  });
  const Session session = load(one_node("test::Moody"), {op});
  const auto fails = [&](float input, std::string_view reason) {
    return throws(ErrorCode::run_failed, {"the_node", reason},
                  [&] { session.run({Tensor<float>({1}, {input})}); });
  };
  EXPECT_TRUE(fails(0, "zero is not allowed"));
  EXPECT_TRUE(fails(2, "not a std::exception"));
  EXPECT_TRUE(fails(3, "did not allocate output 0"));
  EXPECT_TRUE(fails(4, "allocated output 0 twice"));
  EXPECT_THAT(values_of<float>(session.run({one_two()})[0]), ElementsAre(1, 2));
}

TEST_P(Kernels, ParallelForUsesTheSessionsThreads) {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  const auto seen = [&] {
    const std::lock_guard lock(mutex);
    threads.insert(std::this_thread::get_id());
    return threads.size();
  };
  const auto op = make_operator(
      "test::Double", [&](KernelContext& context, const Floats& x, KernelOutput<float> y) {
        const std::span out = y.allocate(x.shape()).data();
        context.parallel_for(x.size(), [&](std::size_t i) {
          if (x(i) < 0) throw std::domain_error("negative");
          for (int wait = 0; seen() < 2 && wait < 5000; ++wait) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
          }
          out[i] = 2 * x(i);
        });
      });
  const Session session = load(one_node("test::Double"), {op}, {.threads = 2});
  EXPECT_THAT(values_of<float>(session.run({Tensor<float>({4}, {1, 2, 3, 4})})[0]),
              ElementsAre(2, 4, 6, 8));
  EXPECT_EQ(threads.size(), 2);
  EXPECT_EQ(session.run({Tensor<float>({0})})[0].tensor().size(), 0);
  EXPECT_TRUE(throws(ErrorCode::run_failed, {"negative"},
                     [&] { session.run({Tensor<float>({4}, {-1, -1, -1, -1})}); }));
}

TEST_P(Kernels, ScratchLogAndStream) {
  const auto op = make_operator("test::Total", [](const KernelInfo& node) {
    node.log(LogLevel::warning, "at load");
    return [](const Floats& x, KernelOutput<float> y, KernelContext& context) {
      context.log(LogLevel::warning, "in a run");
      context.log(LogLevel::verbose, "too quiet");
      EXPECT_EQ(context.stream(), nullptr);
      EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"scratch"},
                         [&] { context.scratch<double>(SIZE_MAX / 4); }));
      const std::span ones = context.scratch<float>(1000);
      const std::span twos = context.scratch<float>(1000);
      std::ranges::fill(ones, x(0));
      std::ranges::fill(twos, x(1));
      y.allocate({})() = std::inner_product(ones.begin(), ones.end(), twos.begin(), 0.0F);
    };
  });
  std::vector<std::string> log;
  const auto handler = [&](const LogMessage& message) { log.emplace_back(message.text); };
  const Session session = load(one_node("test::Total"), {op}, {.log_handler = handler});
  EXPECT_THAT(values_of<float>(session.run({one_two()})[0]), ElementsAre(2000));
  EXPECT_THAT(log, testing::IsSupersetOf({"at load", "in a run"}));
  EXPECT_THAT(log, testing::Not(testing::Contains("too quiet")));
}

TEST_P(Kernels, ConcurrentRuns) {
  const Session session = load(one_node("test::Copy"), {make_operator("test::Copy", copy_floats)});
  std::vector<std::jthread> threads;
  for (int size = 1; size <= 4; ++size) {
    threads.emplace_back([&session, size] {
      const std::vector<float> input(size, static_cast<float>(size));
      for (int run = 0; run < 200; ++run) {
        ASSERT_EQ(values_of<float>(session.run({Tensor<float>({size}, input)})[0]), input);
      }
    });
  }
}

}  // namespace
}  // namespace mortar::test
