#include <gmock/gmock.h>
#include <onnxruntime_c_api.h>

#include <atomic>
#include <limits>

#include <mortar/model_info.hpp>
#include <mortar/native.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Outputs run_on_noise(const Session& session) {
  return session.run(random_inputs(session.inputs(), {.dynamic_size = 8}));
}

/// What the runtime was told for each of `keys`.
KeyValues native_config(SessionOptions options, const std::vector<std::string>& keys) {
  KeyValues found;
  options.configure_native = [&](const OrtApi& api, OrtSessionOptions* native) {
    for (const std::string& key : keys) {
      std::array<char, 100> value{};
      std::size_t size = value.size();
      api.ReleaseStatus(api.GetSessionConfigEntry(native, key.c_str(), value.data(), &size));
      found[key] = value.data();
    }
  };
  load(sum_and_product_model(), options);
  return found;
}

TEST(Options, TypedSwitchesBecomeConfigEntriesAndRawOnesWin) {
  const KeyValues expected{{"session.disable_prepacking", "1"},
                           {"session.disable_quant_qdq", "0"},
                           {"optimization.enable_gelu_approximation", "0"},
                           {"session.dynamic_block_base", "4"},
                           {"session.force_spinning_stop", "1"},
                           {"session.enable_quant_qdq_cleanup", ""}};
  std::vector<std::string> keys;
  for (const auto& entry : expected) keys.push_back(entry.first);
  EXPECT_EQ(native_config({.threads = 2,
                           .tuning = {.prepack_weights = false,
                                      .fuse_qdq = true,
                                      .approximate_gelu = true,
                                      .dynamic_block_base = 4},
                           .config = {{"optimization.enable_gelu_approximation", "0"}}},
                          keys),
            expected);
}

TEST(Options, OptimisationCanBeLimited) {
  const TemporaryFolder folder;
  Graph graph;
  const GraphValue two = graph.constant(Tensor<float>::scalar(2));
  const GraphValue x = graph.node("Identity", {graph.input("x", ElementType::float32, {1})});
  graph.output("y", graph.node("Mul", {x, graph.node("Sqrt", {two})}));
  const auto operators = [&](SessionOptions options) {
    options.save_optimized = folder.path() / "saved.onnx";
    load(graph, options);
    return inspect_model(options.save_optimized).operators.size();
  };
  EXPECT_EQ(operators({.optimization = Optimization::none}), 3);
  EXPECT_EQ(operators({.optimization = Optimization::layout}), 1);
  if (Runtime::load().api_version() < 20) GTEST_SKIP() << "this runtime cannot disable optimisers";
  EXPECT_EQ(
      operators({.tuning = {.disabled_optimizers = {"ConstantFolding", "EliminateIdentity"}}}), 3);
}

TEST(Options, FixDynamicAxes) {
  const Session session = load_convolution({.dimensions = {{"batch", 2}}});
  EXPECT_EQ(to_string(session.inputs()[0].type), "float32[2,8,height,width]");
}

TEST(Options, SessionsUseSharedInitializersInPlace) {
  Tensor<float> weights({2}, {3, 4});
  Graph graph;
  const GraphValue x = graph.input("x", ElementType::float32, {2});
  graph.output("y", graph.node("Mul", {x, graph.constant("weights", weights)}));
  const SessionOptions options{.shared_initializers = {{"weights", weights}},
                               .shared_weights = SharedWeights()};
  const std::array sessions{load(graph, options), load(graph, options)};
  weights(1) = 5;
  for (const Session& session : sessions) {
    EXPECT_THAT(values_of<float>(session.run({Tensor<float>({2}, {1, 1})})[0]), ElementsAre(3, 5));
  }
}

TEST(Options, ThreadAndMemorySettingsKeepTheResult) {
  const Outputs expected = run_on_noise(load_convolution({.providers = {Cpu{}}}));
  for (const SessionOptions& options :
       std::vector<SessionOptions>{{.threads = 1},
                                   {.threads = 3, .spin = false},
                                   {.branch_threads = 2},
                                   {.deterministic = true},
                                   {.cpu_arena = false, .memory_pattern = false}}) {
    const Session session = load_convolution(options);
    const Outputs actual =
        session.run(random_inputs(session.inputs(), {.dynamic_size = 8}), {.release_memory = true});
    EXPECT_EQ(compare_outputs(expected, actual, 1e-5)[0].problem, "");
  }
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"negative"}, [] { load_convolution({.threads = -1}); }));
}

TEST(Options, EachOfASessionsThreadsCallsTheHookEvenIfItThrows) {
  std::atomic<int> started = 0;
  const auto hook = [&] {
    if (++started == 1) throw std::runtime_error("no such priority");
  };
  const Outputs expected = run_on_noise(load_convolution());
  const Outputs actual = run_on_noise(load_convolution({.threads = 3, .on_thread_start = hook}));
  EXPECT_EQ(started, 2);  // the session has joined them
  EXPECT_EQ(compare_outputs(expected, actual, 1e-5)[0].problem, "");
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"on_thread_start", "first load"},
                     [&] { Runtime::load({.on_thread_start = hook}); }));
}

TEST(Options, FlushingDenormalsLeavesTheCallersModeAlone) {
  const Tensor<float> tiny({1}, {1e-20F});
  const auto square = [&](bool flush) {
    const Session session = load(sum_and_product_model(),
                                 {.providers = {Cpu{}}, .threads = 1, .flush_denormals = flush});
    return session.run({tiny, tiny})["product"].as<float>()(0);
  };
  EXPECT_EQ(square(true), 0);
  EXPECT_GT(square(false), 0);
  const volatile float smallest = std::numeric_limits<float>::min();
  EXPECT_GT(smallest / 2, 0);
}

TEST(Profiling, WritesATrace) {
  const TemporaryFolder folder;
  const Session session = load(sum_and_product_model(),
                               {.providers = {Cpu{}}, .profile_prefix = folder.path() / "trace"});
  run_on_noise(session);
  std::ifstream file(session.end_profiling());
  EXPECT_THAT(std::string(std::istreambuf_iterator<char>(file), {}), HasSubstr("\"Mul\""));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"profile_prefix"},
                     [] { load(sum_and_product_model()).end_profiling(); }));
  EXPECT_TRUE(throws(ErrorCode::not_found, {"absent"}, [&] {
    load(sum_and_product_model(), {.profile_prefix = folder.path() / "absent/trace"});
  }));
}

TEST(Logging, GoesToTheSessionsHandlerOrTheProcesss) {
  std::vector<std::string> process;
  std::vector<std::string> own;
  const auto into = [](std::vector<std::string>& sources) {
    return [&sources](const LogMessage& message) { sources.emplace_back(message.source); };
  };
  Runtime::load();
  set_log_handler(into(process), LogLevel::info);
  load(sum_and_product_model(), {.name = "first"});
  load(sum_and_product_model(), {.name = "second", .log_handler = into(own)});
  set_log_handler({});
  EXPECT_THAT(process, testing::Contains("first"));
  EXPECT_THAT(process, testing::Not(testing::Contains("second")));
  EXPECT_THAT(own, testing::Contains("second"));
}

TEST(Native, HandlesWorkWithTheCApi) {
  const Session session = load(sum_and_product_model());
  std::size_t count = 0;
  ASSERT_EQ(native::api(session.runtime()).SessionGetOutputCount(native::session(session), &count),
            nullptr);
  EXPECT_EQ(count, 2);
}

TEST(Lora, AdaptersApplyToOneRunEach) {
  // It holds scale = [3, 4], as written by the official package's AdapterFormat.export_adapter.
  const std::filesystem::path file = MORTAR_TEST_ADAPTER;
  if (!Runtime::load().supports(Feature::lora_adapters)) {
    EXPECT_TRUE(
        throws(ErrorCode::unsupported, {"LoRA", "1.17", "1.20"}, [&] { LoraAdapter{file}; }));
    return;
  }
  Graph graph;
  const GraphValue x = graph.input("x", ElementType::float32, {2});
  graph.output("y", graph.node("Mul", {x, graph.input("scale", Tensor<float>({2}, {1, 1}))}));
  const Session session = load(graph);
  const Tensor<float> input({2}, {1, 2});
  EXPECT_THAT(values_of<float>(session.run({input}, {.adapters = {LoraAdapter(file)}})[0]),
              ElementsAre(3, 8));
  EXPECT_THAT(values_of<float>(session.run({input})[0]), ElementsAre(1, 2));
  EXPECT_TRUE(throws(ErrorCode::invalid_data, {"not a LoRA adapter"},
                     [] { LoraAdapter::from_bytes(std::vector<std::byte>(64)); }));
}

}  // namespace
}  // namespace mortar::test
