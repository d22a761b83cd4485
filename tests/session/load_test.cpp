// Where a model comes from, what it says about itself, and what a bad one gets.

#include <gmock/gmock.h>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Pair;

std::string contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::span<const std::byte> as_bytes(const std::string& text) {
  return std::as_bytes(std::span(text));
}

struct Loading : testing::Test {
  Loading() { convolution_model().save(model); }

  std::vector<float> output_of(const Session& session) const {
    return values_of<float>(session.run(inputs)[0]);
  }
  void expect_same_output(const Session& session) const {
    EXPECT_THAT(output_of(session),
                testing::Pointwise(testing::FloatNear(1e-4F), output_of(Session(model))));
  }

  /// A model whose weights are in "weights.bin" beside it.
  fs::path save_with_external_data() const {
    const fs::path path = folder.path() / "external.onnx";
    const Session saving(
        model,
        {.optimization = Optimization::basic,
         .save_optimized = path,
         .config = {{"session.optimized_model_external_initializers_file_name", "weights.bin"}}});
    return path;
  }

  const TemporaryFolder folder;
  const fs::path model = folder.path() / "模型 é.onnx";
  const NamedValues inputs = random_inputs(load(convolution_model()).inputs(), {.dynamic_size = 6});
};

TEST_F(Loading, SavedOptimisedModelsGiveTheSameOutput) {
  for (const char* name : {"optimised.onnx", "optimised.ort"}) {
    const fs::path saved = folder.path() / name;
    expect_same_output(Session(model, taking_all({.save_optimized = saved})));
    expect_same_output(Session(saved, {.optimization = Optimization::none}));
    expect_same_output(Session(saved, taking_all()));
  }
  const std::string bytes = contents(folder.path() / "optimised.ort");
  EXPECT_EQ(bytes.substr(4, 4), "ORTM");
  expect_same_output(
      Session::from_bytes(as_bytes(bytes), taking_all({.borrow_model_bytes = true})));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 3)
      << "a temporary file is left";
}

TEST_F(Loading, AFailedSaveKeepsTheOldFile) {
  const fs::path saved = folder.write("saved.onnx", "precious");
  const fs::path broken = folder.write("broken.onnx", contents(model).substr(0, 100));
  EXPECT_TRUE(
      throws(ErrorCode::invalid_model, {}, [&] { Session(broken, {.save_optimized = saved}); }));
  EXPECT_EQ(contents(saved), "precious");
  EXPECT_TRUE(throws(ErrorCode::io, {"absent/m.onnx"},
                     [&] { Session(model, {.save_optimized = folder.path() / "absent/m.onnx"}); }));
}

TEST_F(Loading, ExternalDataLoadsThroughTheLinksOfAHubCache) {
  const fs::path snapshot = folder.path() / "snapshots/main";
  fs::create_directories(snapshot);
  fs::create_directories(folder.path() / "blobs");
  fs::rename(save_with_external_data(), folder.path() / "blobs/1");
  fs::rename(folder.path() / "weights.bin", folder.path() / "blobs/2");
  fs::create_symlink("../../blobs/1", snapshot / "model.onnx");
  fs::create_symlink("../../blobs/2", snapshot / "weights.bin");
  expect_same_output(Session(snapshot / "model.onnx", taking_all()));

  const std::string bytes = contents(snapshot / "model.onnx");
  const auto from_bytes = [&] {
    return Session::from_bytes(as_bytes(bytes), taking_all({.external_data_folder = snapshot}));
  };
  if (!Runtime::load().supports(Feature::external_files_in_memory)) {
    EXPECT_TRUE(throws(ErrorCode::unsupported, {"1.17", "1.18"}, from_bytes));
    return;
  }
  expect_same_output(from_bytes());
  const std::string weights = contents(snapshot / "weights.bin");
  expect_same_output(Session::from_bytes(
      as_bytes(bytes), taking_all({.external_files = {{"weights.bin", as_bytes(weights)}}})));
}

TEST_F(Loading, MissingExternalDataIsNamed) {
  const fs::path external = save_with_external_data();
  EXPECT_TRUE(throws(ErrorCode::invalid_model, {"weights.bin", "external_data_folder"},
                     [&] { Session::from_bytes(as_bytes(contents(external))); }));
  fs::remove(folder.path() / "weights.bin");
  EXPECT_TRUE(
      throws(ErrorCode::not_found, {"weights.bin", "external data"}, [&] { Session{external}; }));
}

TEST_F(Loading, ExternalInitializersReplaceTheFile) {
  const fs::path external = save_with_external_data();
  const Session zeroed(
      external, taking_all({.external_initializers = {{"weights", Tensor<float>({16, 8, 3, 3})}}}));
  EXPECT_THAT(output_of(zeroed), testing::Each(0));
}

TEST_F(Loading, BadFilesGetTheirCause) {
  const auto opening = [&](std::string_view bytes) {
    return [path = folder.write("bad.onnx", bytes)] {
      Session(path, {.providers = {Cuda{}}, .fallback = true});
    };
  };
  constexpr ErrorCode invalid = ErrorCode::invalid_model;
  EXPECT_TRUE(throws(invalid, {"bad.onnx", "empty"}, opening("")));
  EXPECT_TRUE(throws(invalid, {"truncated"}, opening(contents(model).substr(0, 900))));
  EXPECT_TRUE(throws(invalid, {"not an ONNX model"}, opening("Dear diary, this is prose.\n")));
  EXPECT_TRUE(
      throws(invalid, {"Git LFS"},
             opening("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")));
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"is a folder"}, [&] { Session{folder.path()}; }));
  EXPECT_TRUE(throws(ErrorCode::not_found, {"absent.onnx"},
                     [] { Session("absent.onnx", {.providers = {Cuda{}}, .fallback = true}); }));
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"hub::fetch"}, [] { Session("hf://a/b/c.onnx"); }));
  EXPECT_TRUE(throws(invalid, {"empty"}, [] { Session::from_bytes({}); }));

  Graph unknown;
  unknown.output(
      "y", unknown.node("example::Frobnicate", {unknown.input("x", ElementType::float32, {1})}));
  EXPECT_TRUE(throws(invalid, {"Frobnicate"}, [&] { load(unknown); }));
}

TEST(Signatures, HaveSymbolsDefaultsAndMetadata) {
  Graph graph({.metadata = {.producer = "tests",
                            .graph_name = "scale",
                            .domain = "example",
                            .description = "Scales",
                            .version = 7,
                            .custom = {{"labels", "a\nb"}}}});
  const GraphValue x = graph.input("x", ElementType::float32, {"batch", {}, 2});
  graph.output("y", graph.node("Mul", {x, graph.input("factor", Tensor<float>({1}, {2}))}));
  const Session session = load(graph);

  ASSERT_EQ(session.inputs().size(), 1);
  EXPECT_EQ(to_string(session.inputs()[0].type), "float32[batch,?,2]");
  EXPECT_EQ(session.overridable_initializers().at(0).name, "factor");
  const Tensor<float> input({1, 1, 2}, {1, 2});
  EXPECT_THAT(values_of<float>(session.run({input})[0]), ElementsAre(2, 4));
  EXPECT_THAT(values_of<float>(session.run({input, {"factor", Tensor<float>({1}, {5})}})[0]),
              ElementsAre(5, 10));

  const ModelMetadata metadata = session.metadata();
  EXPECT_THAT(
      (std::array{metadata.producer, metadata.graph_name, metadata.domain, metadata.description}),
      ElementsAre("tests", "scale", "example", "Scales"));
  EXPECT_EQ(metadata.version, 7);
  EXPECT_EQ(load(convolution_model()).metadata().version, std::nullopt);
  EXPECT_THAT(metadata.custom, ElementsAre(Pair("labels", "a\nb")));
}

}  // namespace
}  // namespace mortar::test
