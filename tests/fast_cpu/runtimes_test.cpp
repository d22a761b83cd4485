#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>

#include <mortar/mortar.hpp>

namespace mortar {
namespace {

TEST(FastCpu, ServesTheOldestAndTheNewestRuntimeInOneProcess) {
  const std::filesystem::path assets = MORTAR_TEST_ASSETS;
  const auto model = assets / "ocr-v4/ch_ppocr_mobile_v2.0_cls_infer.onnx";
  const Session oldest(model,
                       {.runtime = Runtime::load(assets / "ort-1-23"), .providers = {FastCpu{}}});
  const Session newest(model, {.providers = {FastCpu{}}});
  const Session stock(model, {.providers = {Cpu{}}});
  ASSERT_NE(oldest.report().runtime, newest.report().runtime);

  Tensor<float> line({1, 3, 48, 192});
  float phase = 0;
  for (float& value : line.data()) value = std::sin(phase += 0.3F);
  const auto score = [&](const Session& session) {
    auto outputs = session.run({{"x", line}});
    return outputs[0].as<float>().data()[0];
  };
  EXPECT_NEAR(score(oldest), score(stock), 1e-5);
  EXPECT_EQ(score(newest), score(oldest));
  EXPECT_EQ(oldest.report().why_not_fast_cpu, "");
}

}  // namespace
}  // namespace mortar
