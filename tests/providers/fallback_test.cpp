#include <gmock/gmock.h>

#include "providers/fixtures.hpp"
#include "support/errors.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Stage = Fallback::Stage;

std::vector<std::pair<std::string, Stage>> skipped(const Session& session) {
  std::vector<std::pair<std::string, Stage>> stages;
  for (const Fallback& each : session.report().fallbacks)
    stages.emplace_back(each.provider, each.stage);
  return stages;
}

TEST(Failure, IsAnErrorWithTheReasonAndTheFix) {
  EXPECT_TRUE(throws(failed,
                     {"on cuda (not in this build)", "CPUExecutionProvider", "onnxruntime-gpu"},
                     [] { load(relu_then_neg_model(), {.providers = {Cuda{}}}); }));
  EXPECT_TRUE(throws(failed, {"nnapi (unsupported here)", "only on Android"},
                     [] { load(relu_then_neg_model(), {.providers = {Nnapi{}}}); }));
  EXPECT_TRUE(throws(failed, {"did you mean \"cuda\"?"},
                     [] { load(relu_then_neg_model(), {.providers = {{"cudda"}}}); }));
  EXPECT_TRUE(throws(failed, {"Faulty (model load)", "the shader is bad"},
                     [] { load(relu_then_neg_model(), {.providers = {faulty("load")}}); }));
  EXPECT_TRUE(throws(failed, {"offers only Faulty"}, [] {
    load(relu_then_neg_model(), {.providers = {{"other", {}, faulty("").library}}});
  }));
}

TEST(Failure, OfCudaToRegisterNamesTheDriver) {
  EXPECT_TRUE(throws(failed, {"on cuda (registration)", "Failed to load", "NVIDIA driver"}, [] {
    load(relu_then_neg_model(), {.runtime = gpu_runtime(), .providers = {Cuda{}}});
  }));
}

TEST(Failure, IncludesAProviderThatTakesNothing) {
  EXPECT_TRUE(throws(failed, {"takes none of the model's 2 nodes"},
                     [] { load(sum_and_product_model(), {.providers = {faulty("none")}}); }));
}

TEST(Fallback, TriesEachInTurnAndReportsEveryStage) {
  std::vector<std::string> warnings;
  const auto keep = [&](const LogMessage& message) {
    if (message.category == "mortar") warnings.emplace_back(message.text);
  };
  const Session session =
      load(relu_then_neg_model(), {.runtime = gpu_runtime(),
                                   .providers = {CoreMl{}, Qnn{}, TensorRt{}, faulty("load")},
                                   .fallback = true,
                                   .log_handler = keep});
  EXPECT_THAT(skipped(session), ElementsAre(std::pair("coreml", Stage::unsupported_here),
                                            std::pair("qnn", Stage::not_in_build),
                                            std::pair("tensorrt", Stage::registration),
                                            std::pair("Faulty", Stage::model_load)));
  EXPECT_THAT(placement(session), ElementsAre("cpu=2"));
  EXPECT_EQ(warnings.size(), 4);
  EXPECT_THAT(values_of<float>(session.run({Tensor<float>({1, 4}, {1, -2, 3, -4})})[0]),
              ElementsAre(-1, 0, -3, 0));
}

TEST(Fallback, KeepsTheProvidersThatWork) {
  const Session session =
      load(relu_then_neg_model(), {.providers = {Cuda{}, faulty("none")}, .fallback = true});
  EXPECT_THAT(placement(session), ElementsAre("Faulty=1", "cpu=1"));
  EXPECT_THAT(to_string(session.report()),
              HasSubstr("Faulty (1 node), cpu (1 node)\nskipped cuda (not in this build)"));
}

TEST(Fallback, BlamesTheProviderThatFails) {
  const Session session =
      load_convolution({.providers = {{"Azure"}, faulty("load"), FastCpu{}}, .fallback = true});
  EXPECT_THAT(skipped(session), testing::Contains(std::pair("Faulty", Stage::model_load)));
  EXPECT_THAT(placement(session), ElementsAre("fast-cpu=2", "cpu=0"));
}

TEST(Fallback, NeverSkipsARequiredProvider) {
  EXPECT_TRUE(throws(failed, {"on cuda"}, [] {
    load(relu_then_neg_model(), {.providers = {TensorRt{}, required(Cuda{})}, .fallback = true});
  }));
}

TEST(Fallback, NeverHidesABrokenModel) {
  Graph graph;
  graph.output("y", graph.node("example::Unknown", {graph.input("x", ElementType::float32, {1})}));
  EXPECT_TRUE(throws(ErrorCode::invalid_model, {"Unknown"},
                     [&] { load(graph, {.providers = {faulty("none")}, .fallback = true}); }));
}

TEST(Strict, RefusesAnyNodeOnTheCpu) {
  const SessionOptions options{.providers = {faulty("none")}, .strict = true};
  EXPECT_TRUE(throws(failed, {"strict", "1 Neg"}, [&] { load(relu_then_neg_model(), options); }));
  EXPECT_TRUE(throws(failed, {"strict", "skipped cuda"}, [] {
    load(relu_then_neg_model(), {.providers = {Cuda{}}, .fallback = true, .strict = true});
  }));
  Graph relu;
  relu.output("y", relu.node("Relu", {relu.input("x", ElementType::float32, {1})}));
  EXPECT_THAT(placement(load(relu, options)), ElementsAre("Faulty=1", "cpu=0"));
  EXPECT_THAT(placement(load(relu_then_neg_model(), options.on_cpu())), ElementsAre("cpu=2"));
}

TEST(Strict, RefusesAModelWhosePlacementIsUnknown) {
  const TemporaryFolder folder;
  const std::filesystem::path saved = folder.path() / "model.ort";
  load(relu_then_neg_model(), {.save_optimized = saved});
  EXPECT_TRUE(throws(ErrorCode::unsupported, {".ort"},
                     [&] { Session(saved, {.providers = {faulty("none")}, .strict = true}); }));
}

TEST(Failure, IncludesAProviderThatCouldNeverBeReached) {
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"cuda comes after cpu"},
                     [] { load(relu_then_neg_model(), {.providers = {Cpu{}, Cuda{}}}); }));
}

TEST(Defaults, OfTheRuntimeFollowASessionsOwn) {
  const Runtime runtime = Runtime::load();
  runtime.set_default_providers({faulty("none")});
  const auto where = [](const SessionOptions& options) {
    return placement(load(relu_then_neg_model(), options));
  };
  const SessionOptions options{.runtime = runtime, .providers = {Cuda{}}, .fallback = true};
  EXPECT_THAT(where(options), ElementsAre("Faulty=1", "cpu=1"));
  EXPECT_THAT(where(options.on_cpu()), ElementsAre("cpu=2"));
  EXPECT_THAT(where({.runtime = runtime, .providers = {Cpu{}}}), ElementsAre("cpu=2"));
  EXPECT_THAT(where({}), ElementsAre("Faulty=1", "cpu=1"));
  runtime.set_default_providers({});
  EXPECT_THAT(where({}), ElementsAre("cpu=2"));
}

TEST(FastCpu, IsTheDefaultAndTheReportSaysWhyNot) {
  const auto why_not = [](const Graph& graph, const SessionOptions& options) {
    return load(graph, options).report().why_not_fast_cpu;
  };
  EXPECT_THAT(placement(load_convolution()), ElementsAre("fast-cpu=2", "cpu=0"));
  EXPECT_THAT(placement(load_convolution({.providers = {Cuda{}}, .fallback = true})),
              ElementsAre("fast-cpu=2", "cpu=0"));
  EXPECT_THAT(placement(load_convolution({.providers = {Cpu{}}})), ElementsAre("cpu=2"));
  EXPECT_THAT(why_not(counting_model(), {}), HasSubstr("does not have this operator (1 Loop)"));

  const Runtime old = Runtime::load(asset("ort-1-20"));
  EXPECT_THAT(why_not(convolution_model(), {.runtime = old}), HasSubstr("1.23"));
  EXPECT_THAT(placement(load_convolution({.runtime = old})), ElementsAre("cpu"));
  EXPECT_TRUE(throws(failed, {"1.20", "1.23"},
                     [&] { load_convolution({.runtime = old, .providers = {FastCpu{}}}); }));
  EXPECT_TRUE(
      throws(failed, {"sse9"}, [] { load_convolution({.providers = {FastCpu{.isa = "sse9"}}}); }));
}

TEST(Probing, TellsSupportedBuiltAndRegistering) {
  const auto probe = [](const Provider& provider) {
    const ProviderStatus status = gpu_runtime().probe(provider);
    EXPECT_EQ(status.reason.empty(), status.registers) << status.name;
    return std::array{status.supported, status.in_build, status.registers};
  };
  EXPECT_THAT(probe(Nnapi{}), ElementsAre(false, false, false));
  EXPECT_THAT(probe(Rocm{}), ElementsAre(true, false, false));
  EXPECT_THAT(probe(platform_accelerator()), ElementsAre(true, true, false));
  EXPECT_THAT(probe(WebGpu{}), ElementsAre(true, true, true));
  EXPECT_THAT(probe(Cpu{}), ElementsAre(true, true, true));
}

TEST(AutoDevice, ReportsWhatTheRuntimeChose) {
  const Session session =
      load_convolution({.providers = {AutoDevice{AutoDevice::Policy::prefer_gpu}}});
  std::size_t nodes = 0;
  for (const ProviderUse& use : session.report().providers) {
    EXPECT_NE(use.name, "auto");
    nodes += use.nodes.value();
  }
  EXPECT_EQ(nodes, 2);
  EXPECT_TRUE(throws(failed, {"prefer_npu"}, [] {
    load_convolution({.providers = {Provider::parse("auto:policy=fastest")}});
  }));
}

}  // namespace
}  // namespace mortar::test
