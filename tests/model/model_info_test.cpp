#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>
#include <random>

#include <mortar/model_info.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace mortar::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::Pair;

std::string field(std::uint32_t number, const std::string& content) {
  std::string message;
  protozero::pbf_writer(message).add_string(number, content);
  return message;
}

std::string field(std::uint32_t number, int value) {
  std::string message;
  protozero::pbf_writer(message).add_int64(number, value);
  return message;
}

std::string node(const std::string& type, const std::string& rest = "") {
  return field(4, type) + rest;
}

std::string branch(const std::string& subgraph) {
  return field(1, node("If", field(5, field(6, subgraph))));
}

std::string external_tensor(const std::string& location, const std::string& length) {
  return field(13, field(1, "location") + field(2, location)) +
         field(13, field(1, "length") + field(2, length)) + field(14, 1);
}

std::string model(const std::string& graph) {
  return field(1, 9) + field(7, graph) + field(8, field(2, 19));
}

std::string varied_model() {
  return model(field(1, node("Relu")) + branch(field(1, node("Relu"))) +
               field(1, node("Gelu", field(7, "com.microsoft"))) +
               field(1, node("Constant", field(5, field(5, external_tensor("c.bin", "4"))))) +
               field(5, field(9, "12345678")) + field(5, external_tensor("w/a.bin", "100")));
}

ModelInfo inspect(const std::string& bytes) { return inspect_model(as_bytes(std::span(bytes))); }

TEST(ModelInfo, CountsSubgraphsFunctionsAndExternalData) {
  const ModelInfo info = inspect(varied_model() + field(25, field(7, node("Relu"))));
  EXPECT_EQ(info.ir_version, 9);
  EXPECT_THAT(info.opsets, ElementsAre(Pair("ai.onnx", 19)));
  EXPECT_THAT(info.operators, ElementsAre(Pair("Constant", 1), Pair("If", 1), Pair("Relu", 3),
                                          Pair("com.microsoft::Gelu", 1)));
  EXPECT_EQ(info.initializer_count, 2);
  EXPECT_EQ(info.initializer_bytes, 108);
  EXPECT_THAT(info.external_files, ElementsAre("c.bin", "w/a.bin"));
}

TEST(ModelInfo, ReadsARealModel) {
  const ModelInfo info = inspect_model(asset("ocr-v4") / "ch_ppocr_mobile_v2.0_cls_infer.onnx");
  EXPECT_EQ(info.operators.at("Conv"), 53);
}

TEST(ModelInfo, EveryPrefixIsCalledTruncated) {
  const std::string whole = varied_model();
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_TRUE(throws(ErrorCode::invalid_model, {"truncated"}, [&] {
      inspect(whole.substr(0, size));
    })) << size;
  }
}

TEST(ModelInfo, NamesWhatAWrongFileIs) {
  const TemporaryFolder folder;
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "is empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"},
      {"\n<!DOCTYPE html><html></html>", "HTML page"},
      {"PK\x03\x04 archive/data.pkl", "PyTorch"},
      {"\x08\x01\0\0\0\0\0\0{\"__metadata__\":{}}"s, "safetensors"},
      {"GGUF\x03\0\0\0"s, "GGUF"},
      {"{\"error\": \"not found\"}", "JSON"},
      {"Entry not found", "text file"},
      {std::string(100, '\0'), "zeros"},
      {field(1, 3) + field(2, 1) + field(9, "a tensor file"), "is not an ONNX model"},
      {model("\x0a\x7f"), "is damaged"},
  };
  for (const auto& [bytes, cause] : cases) {
    const auto path = folder.write("m.onnx", bytes);
    EXPECT_TRUE(throws(ErrorCode::invalid_model, {"m.onnx", cause}, [&] { inspect_model(path); }));
  }
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"is a folder"}, [&] { inspect_model(folder.path()); }));
  EXPECT_TRUE(throws(ErrorCode::not_found, {"absent.onnx"},
                     [&] { inspect_model(folder.path() / "absent.onnx"); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, {".ort"}, [] { inspect("\x14\0\0\0ORTM\0\0"s); }));
}

TEST(ModelInfo, LimitsNesting) {
  std::string graph;
  for (int depth = 0; depth < 64; ++depth) graph = branch(graph);
  EXPECT_EQ(inspect(model(graph)).operators.at("If"), 64);
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"64"}, [&] { inspect(model(branch(graph))); }));
}

TEST(ModelInfo, RandomDamageGivesAResultOrAnError) {
  std::mt19937 random(1);
  int rejected = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = varied_model();
    bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      inspect(bytes);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::invalid_model);
      ++rejected;
    }
  }
  EXPECT_GT(rejected, 300);
}

}  // namespace
}  // namespace mortar::test
