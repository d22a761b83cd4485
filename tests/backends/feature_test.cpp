// `Runtime::supports` tells the truth: a feature either works or throws `unsupported`.

#include <mortar/binding.hpp>

#include "backends/backend.hpp"
#include "support/files.hpp"

namespace mortar::test {
namespace {

using namespace std::chrono_literals;

class Features : public OnBackend {
 protected:
  testing::AssertionResult works_or_is_refused(Feature feature,
                                               const std::function<void()>& use) const {
    if (!runtime().supports(feature)) {
      return throws(ErrorCode::unsupported, {runtime().name(), "lacks"}, use);
    }
    use();
    return testing::AssertionSuccess();
  }

  testing::AssertionResult check_option(Feature feature, const SessionOptions& options) const {
    return works_or_is_refused(feature, [&] { open(model_, options).run({x_, x_}); });
  }

  const Graph model_ = sum_and_product_model();
  const Tensor<float> x_{Shape{2}};
};
INSTANTIATE_TEST_SUITE_P(Backends, Features, every_backend(), backend_name);

TEST_P(Features, AreThoseThatTheManualLists) {
  const std::map<std::string, std::string> expected{
      {"onnxruntime",
       "strings sequences zero_copy binding run_options custom_operators profiling providers "
       "thread_count optimization_level tuning "},
      {"bare", ""},
      {"tract", "thread_count optimization_level "},
      {"candle", "thread_count "}};
  std::string found;
  for (int number = 0; number <= static_cast<int>(Feature::tuning); ++number) {
    const auto feature = static_cast<Feature>(number);
    if (runtime().supports(feature)) found += std::string(to_string(feature)) + ' ';
  }
  EXPECT_EQ(found, expected.at(GetParam()));
  EXPECT_EQ(runtime().supports(Feature::fast_cpu), GetParam() == "onnxruntime");
}

TEST_P(Features, KindsOfValue) {
  const ValueType floats{.element = ElementType::float32};
  const auto check = [&](Feature feature, const ValueType& type) {
    return works_or_is_refused(feature, [&] { open(identity_model(type)); });
  };
  EXPECT_TRUE(check(Feature::strings, {.element = ElementType::string}));
  EXPECT_TRUE(check(Feature::sequences, {.kind = ValueKind::sequence, .contained = {floats}}));
  EXPECT_TRUE(check(Feature::sequences, {.element = ElementType::float32, .optional = true}));
}

TEST_P(Features, SessionOptions) {
  const TemporaryFolder folder;
  EXPECT_TRUE(check_option(Feature::thread_count, {.threads = 2}));
  EXPECT_TRUE(check_option(Feature::optimization_level, {.optimization = Optimization::none}));
  EXPECT_TRUE(check_option(Feature::profiling, {.profile_prefix = folder.path() / "profile"}));
  EXPECT_TRUE(check_option(Feature::tuning, {.save_optimized = folder.path() / "saved.onnx"}));
  EXPECT_TRUE(check_option(Feature::tuning, {.dimensions = {{"n", 2}}}));
  EXPECT_TRUE(check_option(Feature::tuning, {.branch_threads = 2}));
  EXPECT_TRUE(check_option(Feature::tuning, {.flush_denormals = true}));
  EXPECT_TRUE(check_option(Feature::tuning, {.on_thread_start = [] {}}));
  EXPECT_TRUE(check_option(Feature::tuning, {.deterministic = true}));
  EXPECT_TRUE(check_option(Feature::tuning, {.shared_weights = SharedWeights()}));
  EXPECT_TRUE(check_option(Feature::tuning, {.denoted_dimensions = {{"DATA_BATCH", 2}}}));
  EXPECT_TRUE(check_option(Feature::tuning, {.tuning = {.prepack_weights = false}}));
  EXPECT_TRUE(check_option(Feature::tuning, {.config = {{"session.disable_prepacking", "1"}}}));
}

TEST_P(Features, SharedInitializers) {
  const Tensor<float> weights({16, 8, 3, 3});
  EXPECT_TRUE(works_or_is_refused(Feature::tuning, [&] {
    open(convolution_model(), {.shared_initializers = {{"weights", weights}}});
  }));
}

TEST_P(Features, RunOptions) {
  const Session session = open(model_);
  const auto check = [&](const mortar::RunOptions& options) {
    return works_or_is_refused(Feature::run_options, [&] { session.run({x_, x_}, options); });
  };
  EXPECT_TRUE(check({.timeout = 1h}));
  EXPECT_TRUE(check({.release_memory = true}));
  EXPECT_TRUE(check({.tag = "mine"}));
}

TEST_P(Features, AStopIsNeverIgnored) {
  const Session session = open(model_);
  std::stop_source source;
  const auto run = [&] { session.run({x_, x_}, {.stop = source.get_token()}); };
  run();
  source.request_stop();
  EXPECT_TRUE(throws(ErrorCode::cancelled, {"cancelled"}, run));
}

TEST_P(Features, BindingAndDevices) {
  const Session session = open(model_);
  EXPECT_TRUE(works_or_is_refused(Feature::binding, [&] { const Binding binding(session); }));
  EXPECT_TRUE(works_or_is_refused(Feature::binding, [&] { session.allocator(Device::cpu()); }));
  EXPECT_TRUE(works_or_is_refused(Feature::provider_devices, [&] { runtime().devices(); }));
}

TEST_P(Features, CustomOperators) {
  const bool supported = runtime().supports(Feature::custom_operators);
  EXPECT_TRUE(throws(supported ? ErrorCode::not_found : ErrorCode::unsupported,
                     {supported ? "absent.so" : runtime().name()},
                     [&] { open(model_, {.operator_libraries = {"absent.so"}}); }));
}

TEST_P(Features, AProviderThatIsLackingFailsOrIsReported) {
  const bool supported = runtime().supports(Feature::providers);
  EXPECT_TRUE(throws(supported ? ErrorCode::provider_failed : ErrorCode::unsupported,
                     {"cuda", runtime().name()}, [&] { open(model_, {.providers = {Cuda{}}}); }));
  const Session session =
      open(model_, {.providers = {Cuda{}}, .fallback = true, .log_handler = [](const auto&) {}});
  ASSERT_EQ(session.report().fallbacks.size(), 1);
  EXPECT_EQ(session.report().fallbacks[0].provider, "cuda");
  EXPECT_FALSE(runtime().probe(Cuda{}).registers);
  EXPECT_TRUE(runtime().probe(Cpu{}).registers);
}

}  // namespace
}  // namespace mortar::test
