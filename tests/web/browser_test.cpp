// What is particular to the browser. test_programs.py runs each suite in a Chromium that fits it.

#include <gmock/gmock.h>

#include <mortar/mortar.hpp>
#include <mortar/ocr/reader.hpp>
#include <mortar/web.hpp>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

using enum ErrorCode;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

/// doubled = x + x, and negated = -x.
Graph arithmetic(const Dimension& rows = "rows") {
  Graph graph;
  const GraphValue x = graph.input("x", ElementType::float32, {rows, 2});
  graph.output("doubled", graph.node("Add", {x, x}), ElementType::float32, {rows, 2});
  graph.output("negated", graph.node("Neg", {x}), ElementType::float32, {rows, 2});
  return graph;
}

Tensor<float> two_rows() { return Tensor<float>({2, 2}, {1, 2, 3, -4}); }

/// Returns the first line of the report.
std::string run_on(const Provider& provider) {
  const Session session = load(arithmetic(2), {.providers = {provider}});
  const Tensor<float> x = two_rows();
  EXPECT_THAT(values_of<float>(session.run({x})["doubled"]), ElementsAre(2, 4, 6, -8));
  Tensor<float> buffer({2, 2});
  session.run_into({x}, {{"negated", buffer}});
  EXPECT_THAT(values_of<float>(buffer), ElementsAre(-1, -2, -3, 4));
  const std::string report = to_string(session.report());
  return report.substr(0, report.find('\n'));
}

TEST(Wasm, RunsAndIsReported) {
  EXPECT_EQ(run_on(Provider::parse("wasm")),
            "onnxruntime-web " + Runtime::load().version() + ": cpu");
}

TEST(Wasm, HasTheFeaturesThatTheManualLists) {
  std::string found;
  for (int number = 0; number <= static_cast<int>(Feature::node_placement); ++number) {
    const auto feature = static_cast<Feature>(number);
    if (Runtime::load().supports(feature)) found += std::string(to_string(feature)) + ' ';
  }
  EXPECT_EQ(found,
            "strings zero_copy binding providers thread_count optimization_level tuning "
            "external_files_in_memory node_placement ");
}

TEST(Wasm, PassesStringsUnchangedOrRefusesThem) {
  const Session session = load(identity_model({.element = ElementType::string}));
  const auto run = [&](const std::string& text) {
    return values_of<std::string>(session.run({Tensor<std::string>({2}, {"", text})})[0]);
  };
  EXPECT_THAT(run("<b>\"\\日本😀"), ElementsAre("", "<b>\"\\日本😀"));
  EXPECT_TRUE(throws(run_failed, {"NUL"}, [&] { run({'a', '\0', 'b'}); }));
  EXPECT_TRUE(throws(run_failed, {"UTF-8"}, [&] { run("\xFF"); }));
}

TEST(Wasm, AppliesTheOptionsThatItHas) {
  const Session session = load(arithmetic(), {.threads = Runtime::load().threads(),
                                              .optimization = Optimization::layout,
                                              .dimensions = {{"rows", 2}},
                                              .tuning = {.prepack_weights = false}});
  EXPECT_THAT(values_of<float>(session.run({two_rows()})[0]), ElementsAre(2, 4, 6, -8));
  EXPECT_THROW(session.run({Tensor<float>({3, 2})}), Error);
}

TEST(Wasm, NamesEachOptionThatItLacks) {
  const auto refuses = [](std::string_view name, const SessionOptions& options) {
    return throws(unsupported, {"onnxruntime-web", name}, [&] { load(arithmetic(), options); });
  };
  EXPECT_TRUE(refuses("thread_pool", {.threads = 64}));
  EXPECT_TRUE(refuses("save_optimized", {.save_optimized = "saved.onnx"}));
  EXPECT_TRUE(refuses("denoted_dimensions", {.denoted_dimensions = {{"DATA_BATCH", 2}}}));
  EXPECT_TRUE(refuses("branch_threads", {.branch_threads = 2}));
  EXPECT_TRUE(refuses("flush_denormals", {.flush_denormals = true}));
  EXPECT_TRUE(refuses("on_thread_start", {.on_thread_start = [] {}}));
  EXPECT_TRUE(refuses("deterministic", {.deterministic = true}));
  EXPECT_TRUE(refuses("shared_weights", {.shared_weights = SharedWeights()}));
  EXPECT_TRUE(refuses("shared_initializers", {.shared_initializers = {{"w", two_rows()}}}));
  EXPECT_TRUE(refuses("external_initializers", {.external_initializers = {{"w", two_rows()}}}));
  EXPECT_TRUE(refuses("profile_prefix", {.profile_prefix = "profile"}));
  EXPECT_TRUE(throws(invalid_argument, {"already loaded"}, [] { Runtime::load("elsewhere/"); }));
}

// The page puts these files there.
TEST(Wasm, OpensExternalDataAndTheOrtFormat) {
  for (const char* path : {"/models/split.onnx", "/models/whole.ort"}) {
    const Session session(path);
    EXPECT_EQ(to_string(session.inputs().at(0).type), "float32[rows,2]");
    EXPECT_THAT(values_of<float>(session.run({two_rows()})[0]), ElementsAre(11, 22, 13, 16));
  }
}

TEST(Wasm, ReadsTextWithModelsFromAFolder) {
  const ocr::Reader reader({.models = ocr::Models::from_folder("/ocr")});
  const Tensor<std::uint8_t> note = load_npy("/note.npy").as<std::uint8_t>();
  const ImageView image{note.data().data(), static_cast<int>(note.shape()[1]),
                        static_cast<int>(note.shape()[0]), PixelFormat::rgb};
  EXPECT_THAT(reader.read(image).text(), HasSubstr("Total 9.50\nThank you"));
}

TEST(Wasm, FetchesWithProgressAndSaysWhatIsMissing) {
  web::Progress last;
  const auto bytes = web::fetch("note.png", {.on_progress = [&](auto now) { last = now; }});
  EXPECT_EQ(bytes.at(1), std::byte{'P'});
  EXPECT_THAT((std::array{last.received, last.total}), testing::Each(bytes.size()));
  EXPECT_TRUE(throws(not_found, {"absent.onnx: HTTP 404"}, [] { web::fetch("absent.onnx"); }));
}

TEST(Wasm, StandsInForMissingAcceleratorsOnlyIfAllowed) {
  SessionOptions options{.providers = {WebGpu{}, web::WebNn{}}};
  EXPECT_TRUE(throws(provider_failed, {"no WebGPU"}, [&] { load(arithmetic(), options); }));
  options.fallback = true;
  const Report report = load(arithmetic(), options).report();
  EXPECT_EQ(report.providers.size(), 1U);
  ASSERT_EQ(report.fallbacks.size(), 2U);
  EXPECT_THAT(report.fallbacks[1].reason, HasSubstr("WebNN"));
}

TEST(OnWebGl, RunsAndIsReported) { EXPECT_THAT(run_on(web::WebGl{}), EndsWith(": webgl, cpu")); }

TEST(OnWebGl, LeavesAModelThatItCannotRunToWasm) {
  const Report report =
      load(counting_model(), {.providers = {web::WebGl{}}, .fallback = true}).report();
  ASSERT_EQ(report.fallbacks.size(), 1U);
  EXPECT_EQ(report.fallbacks[0].stage, Fallback::Stage::model_load);
}

TEST(OnWebNn, RunsAndIsReported) { EXPECT_THAT(run_on(web::WebNn{}), HasSubstr(": webnn (")); }

TEST(OnWebGpu, RunsAndIsReported) {
  EXPECT_THAT(run_on(WebGpu{}), EndsWith(": webgpu (2 nodes), cpu (0 nodes)"));
}

TEST(OnWebGpu, TellsOfNodesThatItLeavesToWasm) {
  const ValueType floats{.element = ElementType::float32};
  Graph none;
  none.output("y", none.node("Det", {none.input("x", floats)}), floats);
  EXPECT_TRUE(
      throws(provider_failed, {"takes none"}, [&] { load(none, {.providers = {WebGpu{}}}); }));

  Graph some;
  some.output("y", some.node("Det", {some.node("Neg", {some.input("x", floats)})}), floats);
  const Session session = load(some, {.providers = {WebGpu{}}});
  EXPECT_THAT(to_string(session.report()), HasSubstr("webgpu (1 node), cpu (1 node)"));
  EXPECT_THAT(values_of<float>(session.run({two_rows()})[0]), ElementsAre(testing::FloatEq(-10)));
  EXPECT_TRUE(throws(provider_failed, {"strict", "1 Det"},
                     [&] { load(some, {.providers = {WebGpu{}}, .strict = true}); }));
}

TEST(OnWebGpu, KeepsOutputsThereUntilTheyAreAskedFor) {
  const Session session = load(arithmetic(), {.providers = {WebGpu{}}});
  const Allocator gpu = session.allocator(Device::webgpu());
  Binding binding(session);
  binding.bind_input("x", two_rows());
  binding.bind_output("doubled", Device::webgpu());
  const AnyTensor doubled = binding.run()[0].tensor();
  EXPECT_EQ(doubled.device(), Device::webgpu());
  EXPECT_TRUE(throws(invalid_argument, {"WebGPU"}, [&] { values_of<float>(doubled); }));

  binding.bind_input("x", doubled);
  const AnyTensor quadrupled = binding.run()[0].tensor();
  EXPECT_THAT(values_of<float>(gpu.download(quadrupled)), ElementsAre(4, 8, 12, -16));
  EXPECT_THAT(values_of<float>(gpu.download(doubled)), ElementsAre(2, 4, 6, -8));

  const AnyTensor buffer = gpu.allocate(ElementType::float32, {2, 2});
  binding.bind_input("x", gpu.upload(two_rows()));
  binding.bind_output("negated", buffer);
  binding.run();
  EXPECT_THAT(values_of<float>(gpu.download(buffer)), ElementsAre(-1, -2, -3, 4));

  const AnyTensor odd = gpu.upload(Tensor<std::uint8_t>({3}, {1, 2, 3}));
  EXPECT_THAT(values_of<std::uint8_t>(gpu.download(odd)), ElementsAre(1, 2, 3));
  EXPECT_EQ(session.run({Tensor<float>({0, 2})})[0].tensor().size(), 0U);
}

}  // namespace
}  // namespace mortar::test
