#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <utility>

#include <mortar/compile.hpp>
#include <mortar/graph.hpp>
#include <mortar/model_info.hpp>
#include <mortar/session.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace mortar::test {
namespace {

namespace fs = std::filesystem;

SessionOptions on_qnn() {
  const auto folder = asset("qnn-plugin") / "onnxruntime_qnn";
  Provider provider = Qnn{.backend = folder / "libQnnHtp.so"};
  provider.library = folder / "libonnxruntime_providers_qnn.so";
  return {.providers = {provider}};
}

Graph product() {
  Graph graph;
  const auto x = graph.input("x", ElementType::float32, {1, 2});
  const auto y = graph.node("MatMul", {x, graph.constant(Tensor<float>({2, 1}, {3, 4}))});
  graph.output("y", y, ElementType::float32, {1, 1});
  return graph;
}

float result_of(const fs::path& model) {
  return Session(model, on_qnn()).run({Tensor<float>({1, 2}, {1, 2})})[0].as<float>()(0, 0);
}

// First, since a library is registered only once.
TEST(Compile, ThroughAPluginRegisteredWithTheRuntime) {
  SessionOptions options = on_qnn();
  Runtime::load().register_plugin(std::exchange(options.providers[0].library, {}));
  const TemporaryFolder folder;
  compile_model(product().serialize(), folder.path() / "compiled.onnx", {.session = options});
  EXPECT_EQ(result_of(folder.path() / "compiled.onnx"), 11);
}

TEST(Compile, IntoOneFile) {
  const TemporaryFolder folder;
  const auto output = folder.write("compiled.onnx", "an older one");
  EXPECT_THAT(compile_model(product().serialize(), output, {.session = on_qnn()}),
              testing::ElementsAre(output));
  EXPECT_FALSE(inspect_model(output).operators.contains("MatMul"));
  EXPECT_EQ(result_of(output), 11);
}

TEST(Compile, WithASideFileThatCanBeMovedWithIt) {
  const TemporaryFolder folder;
  product().save(folder.path() / "model.onnx");
  fs::create_directory(folder.path() / "out");
  const auto files =
      compile_model(folder.path() / "model.onnx", folder.path() / "out/compiled.onnx",
                    {.session = on_qnn(), .embed = false});
  EXPECT_EQ(files.size(), 2);
  fs::rename(folder.path() / "out", folder.path() / "moved");
  EXPECT_EQ(result_of(folder.path() / "moved/compiled.onnx"), 11);
}

TEST(Compile, FromBytesWhoseWeightsAreInAFolder) {
  const TemporaryFolder folder;
  const fs::path model = folder.path() / "model.onnx";
  const Session saving = Session::from_bytes(
      product().serialize(),
      {.providers = {Cpu{}},
       .save_optimized = model,
       .config = {{"session.optimized_model_external_initializers_file_name", "weights"},
                  {"session.optimized_model_external_initializers_min_size_in_bytes", "0"}}});
  ASSERT_THAT(inspect_model(model).external_files, testing::ElementsAre("weights"));
  std::string bytes(fs::file_size(model), '\0');
  std::ifstream(model, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  SessionOptions options = on_qnn();
  options.external_data_folder = folder.path();
  compile_model(std::as_bytes(std::span(bytes)), folder.path() / "out.onnx", {.session = options});
  EXPECT_EQ(result_of(folder.path() / "out.onnx"), 11);
}

// tests/abuse/test_faults.py runs this, with a small file system as the temporary folder.
TEST(Compile, DISABLED_OnAFullDisk) {
  Graph graph;
  const auto x = graph.input("x", ElementType::float32, {1, 1024});
  Tensor<float> weights({1024, 1024});
  std::iota(weights.data().begin(), weights.data().end(), 0.0F);
  for (float& weight : weights.data()) weight = std::sin(weight);
  graph.output("y", graph.node("MatMul", {x, graph.constant(weights)}), ElementType::float32,
               {1, 1024});
  const TemporaryFolder folder;
  const auto output = folder.write("compiled.onnx", "older");
  for (const bool embed : {true, false}) {
    EXPECT_TRUE(throws(ErrorCode::io, {"compiled.onnx: No space left"}, [&] {
      compile_model(graph.serialize(), output, {.session = on_qnn(), .embed = embed});
    }));
    EXPECT_EQ(fs::file_size(output), 5);
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  }
}

TEST(Compile, FailuresKeepTheOlderOutput) {
  const TemporaryFolder folder;
  const auto output = folder.write("compiled.onnx", "older");
  const auto fails = [&](ErrorCode code, std::string_view reason, const SessionOptions& session) {
    return throws(code, {reason},
                  [&] { compile_model(product().serialize(), output, {.session = session}); });
  };
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, "needs a provider", {}));
  EXPECT_TRUE(fails(ErrorCode::provider_failed, "for cuda", {.providers = {Cuda{}}}));
  EXPECT_TRUE(fails(ErrorCode::unsupported, "1.22", {.runtime = Runtime::load(asset("ort-1-20"))}));
  SessionOptions options = on_qnn();
  std::stop_source stop;
  stop.request_stop();
  options.stop = stop.get_token();
  options.name = "the product";
  EXPECT_TRUE(fails(ErrorCode::cancelled, "the product", options));
  options.save_optimized = folder.path() / "optimised.onnx";
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, "save_optimized", options));
  EXPECT_EQ(fs::file_size(output), 5);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace mortar::test
