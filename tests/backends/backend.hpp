#pragma once

// The fixture that runs a test once on each backend.

#include <gtest/gtest.h>
#include <onnxruntime_c_api.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>

#include <mortar/native.hpp>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace mortar::test {

struct Skip {
  std::string_view backend;
  std::string_view test;
  std::string_view reason;
};

constexpr auto skips = std::to_array<Skip>({
    {"candle", "PassesTheRarerIntegers", "its evaluator has no int8, int16, uint16 or uint64"},
});

/// ONNX Runtime's table, declaring no features. It takes Mortar down the other backends' path in
/// a build without Rust.
inline Runtime bare_runtime() {
  static const OrtApi table = [] {
    OrtApi api{};
    const Runtime real = Runtime::load();
    std::memcpy(&api, &native::api(real), offsetof(OrtApi, ShapeInferContext_GetInputCount));
    api.GetBuildInfoString = []() noexcept { return "ORT Build Info: backend=bare"; };
    return api;
  }();
  return Runtime::from_api(&table, 17, "bare");
}

class OnBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::string& backend = GetParam();
    const std::string test = testing::UnitTest::GetInstance()->current_test_info()->name();
    for (const Skip& skip : skips) {
      if (skip.backend == backend && test.starts_with(skip.test)) GTEST_SKIP() << skip.reason;
    }
    if (backend == "onnxruntime" || backend == "bare") {
      runtime_ = backend == "bare" ? bare_runtime() : Runtime::load();
      return;
    }
    const std::string library = "libmortar_" + backend + ".so";
    if (!std::filesystem::exists(Runtime::load().path().parent_path() / library)) {
      ASSERT_EQ(std::getenv("MORTAR_REQUIRE_BACKENDS"), nullptr) << library << " is missing";
      GTEST_SKIP() << "./dev build --backends builds " << library;
    }
    runtime_ = Runtime::load(std::filesystem::path(library));
  }

  const Runtime& runtime() const { return *runtime_; }
  bool is_rust() const { return GetParam() == "tract" || GetParam() == "candle"; }

  Session open(const Graph& graph, SessionOptions options = {}) const {
    options.runtime = runtime_;
    return load(graph, options);
  }

 private:
  std::optional<Runtime> runtime_;
};

inline auto every_backend() { return testing::Values("onnxruntime", "bare", "tract", "candle"); }

inline std::string backend_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace mortar::test
