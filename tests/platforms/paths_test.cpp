// Every call that takes a path, with names that no single Windows code page can spell.

#include <gmock/gmock.h>

#include <mortar/mortar.hpp>

#include "support/environment.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class AwkwardPaths : public testing::Test {
 protected:
  AwkwardPaths() { fs::create_directory(folder); }

  static std::vector<float> output_of(const Session& session) {
    Tensor<float> image({1, 8, 4, 4});
    std::ranges::fill(image.data(), 1.0F);
    return values_of<float>(session.run({image})[0]);
  }

  fs::path copy_in(const fs::path& file) const {
    fs::copy_file(file, folder / file.filename());
    return folder / file.filename();
  }

  TemporaryFolder root;
  fs::path folder = root.path() / u8"模型 café 🙂";
  std::vector<float> expected = output_of(load(convolution_model()));
};

TEST_F(AwkwardPaths, ModelsAreSavedInspectedAndLoaded) {
  const fs::path model = folder / u8"réseau 卷积.onnx";
  convolution_model().save(model);
  convolution_model().save(model);
  EXPECT_EQ(inspect_model(model).operators.at("Conv"), 1);
  EXPECT_EQ(output_of(Session(model)), expected);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(AwkwardPaths, ExternalDataIsFound) {
  const fs::path model = folder / u8"réseau 卷积.onnx";
  load(convolution_model(),
       {.providers = {Cpu{}},
        .optimization = Optimization::none,
        .save_optimized = model,
        .config = {{"session.optimized_model_external_initializers_file_name", "weights00.bin"}}});
  // On Windows the runtime would save under a garbled name, so one of equal length is put in.
  std::string bytes(fs::file_size(model), '\0');
  std::ifstream(model, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  bytes.replace(bytes.find("weights00.bin"), 13, "权重 é.bin");
  root.write(model, bytes);
  fs::rename(folder / "weights00.bin", folder / u8"权重 é.bin");

  EXPECT_THAT(inspect_model(model).external_files, ElementsAre("权重 é.bin"));
  EXPECT_EQ(output_of(Session(model)), expected);
  EXPECT_EQ(output_of(Session::from_bytes(std::as_bytes(std::span(bytes)),
                                          {.external_data_folder = folder})),
            expected);
}

TEST_F(AwkwardPaths, TensorFilesKeepEveryByte) {
  // A line feed and Ctrl-Z, which a file opened as text would change or stop at.
  const Tensor<std::uint8_t> tensor({3}, {10, 26, 13});
  save_npy(folder / u8"张量 à.npy", tensor);
  EXPECT_THAT(values_of<std::uint8_t>(load_npy(folder / u8"张量 à.npy")), ElementsAre(10, 26, 13));

  // dims: 3, data_type: uint8, raw_data
  const fs::path message = root.write(folder / u8"张量 à.pb", "\x08\x03\x10\x02\x4a\x03\n\x1a\r");
  EXPECT_THAT(values_of<std::uint8_t>(load_pb(message)), ElementsAre(10, 26, 13));
}

TEST_F(AwkwardPaths, TheProfileIsWrittenWhereItSays) {
  const Session session = load(convolution_model(), {.profile_prefix = folder / u8"性能 é"});
  output_of(session);
  const fs::path profile = session.end_profiling();
  EXPECT_EQ(profile.parent_path(), folder);
  EXPECT_TRUE(profile.filename().u8string().starts_with(u8"性能 é"));
  EXPECT_GT(fs::file_size(profile), 100);
}

TEST_F(AwkwardPaths, ARuntimeLoadsByPathAndThroughTheEnvironment) {
  const fs::path library = copy_in(Runtime::load(asset("ort-1-20")).path());
  const Runtime runtime = Runtime::load(folder);
  EXPECT_EQ(runtime.path(), fs::canonical(library));
  EXPECT_EQ(output_of(load(convolution_model(), {.runtime = runtime})), expected);

  set_variable("ORT_DYLIB_PATH", library);
  const RuntimeCandidate first = Runtime::search().front();
  set_variable("ORT_DYLIB_PATH", "");
  EXPECT_EQ(first.path, library);
  EXPECT_EQ(first.version, "1.20.1");
}

#if defined(MORTAR_EXAMPLE_OPS)
TEST_F(AwkwardPaths, AnOperatorLibraryLoads) {
  Graph graph;
  const auto x = graph.input("x", ElementType::float32, {1});
  graph.output("y", graph.node("mortar.examples::ScaledAdd", {x, x}, {{"scale", 2.0}}));
  const Session session = load(graph, {.operator_libraries = {copy_in(MORTAR_EXAMPLE_OPS)}});
  EXPECT_THAT(values_of<float>(session.run({Tensor<float>({1}, {3})})[0]), ElementsAre(9));
}
#endif

TEST(PathText, NeedsToBeUtf8OnlyOnWindows) {
  const auto parse = [] { return Provider::parse("mine:library=a\xff.so"); };
#if defined(_WIN32)
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"not UTF-8"}, parse));
#else
  EXPECT_EQ(parse().library, "a\xff.so");
#endif
}

TEST_F(AwkwardPaths, ErrorsSpellThemInUtf8) {
  EXPECT_TRUE(throws(ErrorCode::not_found, {"模型 café 🙂", "没有.onnx"},
                     [&] { Session{folder / u8"没有.onnx"}; }));
  EXPECT_TRUE(throws(ErrorCode::runtime_not_found, {"模型 café 🙂", "no such file"},
                     [&] { Runtime::load(folder); }));
}

}  // namespace
}  // namespace mortar::test
