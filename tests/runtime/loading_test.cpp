#include <gmock/gmock.h>
#include <onnxruntime_c_api.h>

#include <cstddef>
#include <cstring>

#include <mortar/native.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;
constexpr ErrorCode not_found = ErrorCode::runtime_not_found;

Value double_it(const Runtime& runtime, const Value& x) {
  return load(sum_and_product_model(), {.runtime = runtime}).run({x, x})["sum"];
}

TEST(Loading, NamesThePathAndTheCauseAndRecovers) {
  const TemporaryFolder folder;
  EXPECT_TRUE(throws(not_found, {"absent.so", "no such file"},
                     [&] { Runtime::load(folder.path() / "absent.so"); }));
  EXPECT_TRUE(throws(not_found, {"empty.so", "too short"},
                     [&] { Runtime::load(folder.write("empty.so", "")); }));
  EXPECT_TRUE(throws(not_found, {"libm.so.6", "lacks OrtGetApiBase", "the system"},
                     [] { Runtime::load("libm.so.6"); }));
  EXPECT_TRUE(throws(not_found, {"ort-1-16", "version 1.16.3", "needs 1.17"},
                     [] { Runtime::load(asset("ort-1-16")); }));
  EXPECT_EQ(Runtime::load(asset("ort-1-20")).version(), "1.20.1");
}

TEST(Loading, PassesOnTheSystemLoadersReason) {
  try {
    Runtime::load(asset("ort-conda"));
    GTEST_SKIP() << "this system's libstdc++ is new enough for conda's build";
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::ContainsRegex("ort-conda.*libstdc.*not found"));
  }
}

TEST(Runtimes, OfSeveralVersionsShareAProcessAndItsTensors) {
  const Runtime oldest = Runtime::load(asset("ort-1-17"));
  const Runtime middle = Runtime::load(asset("ort-1-20"));
  const Runtime newest = Runtime::load();
  EXPECT_EQ(oldest.api_version(), 17);
  EXPECT_EQ(middle.api_version(), 20);
  EXPECT_FALSE(oldest.supports(Feature::lora_adapters));
  EXPECT_TRUE(middle.supports(Feature::lora_adapters));
  EXPECT_TRUE(
      throws(ErrorCode::unsupported, {"1.20.1", "device", "1.22"}, [&] { middle.devices(); }));
  const Value result =
      double_it(newest, double_it(middle, double_it(oldest, Tensor<float>({2}, {1, 2}))));
  EXPECT_THAT(values_of<float>(result), ElementsAre(8, 16));
}

TEST(Runtimes, RefuseALateChangeOfThreadPool) {
  const Runtime runtime = Runtime::load();
  EXPECT_EQ(runtime.threads(), available_cores());
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"already running"}, [&] {
    Runtime::load({.thread_pool = {{.threads = runtime.threads() + 1}}});
  }));
  EXPECT_EQ(Runtime::load(runtime.path(), {.thread_pool = {{.threads = runtime.threads()}}}).path(),
            runtime.path());
}

TEST(FromApi, TouchesNothingBeyondTheVersionGiven) {
  static OrtApi table{};
  std::memcpy(&table, &native::api(Runtime::load()),
              offsetof(OrtApi, SessionOptionsAppendExecutionProvider_VitisAI));
  const Runtime runtime = Runtime::from_api(&table, 17, "a short table");
  EXPECT_THAT(values_of<float>(double_it(runtime, Tensor<float>({1}, {4}))), ElementsAre(8));
  EXPECT_EQ(load(convolution_model(), {.runtime = runtime}).report().runtime, "a short table");
  EXPECT_TRUE(
      throws(ErrorCode::unsupported, {"16", "17"}, [] { Runtime::from_api(&table, 16, "old"); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"null"},
                     [] { Runtime::from_api(nullptr, 17, "none"); }));
}

}  // namespace
}  // namespace mortar::test
