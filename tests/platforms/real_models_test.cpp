// fast-cpu against the stock provider, where the Python tests that do so cannot run.

#include <gtest/gtest.h>

#include <algorithm>

#include <mortar/mortar.hpp>

#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

std::string best_instruction_set() {
  Runtime::load().probe(FastCpu{});
  for (const ProviderDevice& device : Runtime::load().devices()) {
    if (device.provider == "MortarFastCpu") return device.metadata.at("isa");
  }
  return "none";
}

/// A line of black E's on white, in which the models see text.
Tensor<float> letters(const Shape& shape) {
  Tensor<float> image(shape);
  std::int64_t at = 0;
  for (float& value : image.data()) {
    const std::int64_t x = at % shape[3] - 8;
    const std::int64_t y = at++ / shape[3] % shape[2] - shape[2] / 2 + 10;
    const bool in_letter = x >= 0 && x < shape[3] - 16 && x % 16 < 12 && y >= 0 && y < 21;
    value = in_letter && (x % 16 < 3 || y % 9 < 3) ? -1 : 1;
  }
  return image;
}

void expect_agreement(const char* file, const Shape& shape) {
  const auto model = asset("ocr-v4") / file;
  const Tensor<float> image = letters(shape);
  const auto wanted = values_of<float>(Session(model, {.providers = {Cpu{}}}).run({image})[0]);
  ASSERT_GT(std::ranges::max(wanted), 0.4);

  std::vector<std::string> sets{best_instruction_set()};
  if (sets[0].starts_with("avx512") || sets[0] == "amx") sets.emplace_back("avx2");
  for (const std::string& isa : sets) {
    const Session fast(model, {.providers = {FastCpu{.isa = isa}}, .threads = 2});
    EXPECT_GT(fast.report().providers.front().nodes, 100);
    const auto got = values_of<float>(fast.run({image})[0]);
    ASSERT_EQ(got.size(), wanted.size());
    for (std::size_t at = 0; at < got.size(); ++at) ASSERT_NEAR(got[at], wanted[at], 1e-4) << isa;
  }
}

#if defined(__aarch64__)
TEST(FastCpu, ChoosesNeon) { EXPECT_EQ(best_instruction_set(), "neon"); }
#endif

TEST(FastCpu, AgreesOnTheDetector) {
  expect_agreement("ch_PP-OCRv4_det_infer.onnx", {1, 3, 96, 128});
}

TEST(FastCpu, AgreesOnTheRecogniser) {
  expect_agreement("ch_PP-OCRv4_rec_infer.onnx", {1, 3, 48, 80});
}

TEST(FastCpu, AgreesOnTheClassifier) {
  expect_agreement("ch_ppocr_mobile_v2.0_cls_infer.onnx", {2, 3, 48, 192});
}

}  // namespace
}  // namespace mortar::test
