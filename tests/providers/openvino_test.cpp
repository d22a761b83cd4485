#include <gmock/gmock.h>

#include "providers/fixtures.hpp"
#include "support/errors.hpp"

namespace mortar::test {
namespace {

const std::filesystem::path plugin =
    asset("openvino-plugin") / "libonnxruntime_providers_openvino_plugin.so";
const std::filesystem::path classifier = asset("ocr-v4") / "ch_ppocr_mobile_v2.0_cls_infer.onnx";

struct OpenVinoPlugin : testing::Test {
  void SetUp() override {
    if (Runtime::load().devices().front().vendor != "Intel") {
      GTEST_SKIP() << "the plug-in needs an Intel processor; the test openvino-emulated has one";
    }
  }
};

TEST_F(OpenVinoPlugin, RunsARealModelWithItsOptions) {
  const TemporaryFolder folder;
  const std::filesystem::path cache = folder.path() / "a \"cache\"";
  const Session session(
      classifier,
      {.providers = {OpenVino{.device_type = "CPU",
                              .precision = "FP32",
                              .threads = 1,
                              .cache = cache,
                              .library = plugin}},
       .verify = Verification{.random = {.shapes = {{"x", {1, 3, 48, 192}}}}, .tolerance = 1e-4}});
  const ProviderUse& first = session.report().providers.front();
  EXPECT_EQ(first.name, "openvino");
  EXPECT_GT(first.nodes, 100);
  EXPECT_TRUE(session.report().verified_error.has_value());
  EXPECT_FALSE(std::filesystem::is_empty(cache));
  EXPECT_THAT(
      session.runtime().devices(),
      testing::Contains(testing::Field(&ProviderDevice::provider, "OpenVINOExecutionProvider")));
}

TEST_F(OpenVinoPlugin, RefusesADeviceThatIsNotThere) {
  EXPECT_TRUE(throws(ErrorCode::provider_failed, {"no npu 7", "cpu"}, [] {
    Session(classifier,
            {.providers = {OpenVino{
                 .device_type = "NPU", .library = plugin, .extra = {{"device_id", "7"}}}}});
  }));
}

}  // namespace
}  // namespace mortar::test
