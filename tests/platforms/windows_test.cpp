// What only Windows has: DirectML, and its way of finding DLLs.

#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>

#include <mortar/mortar.hpp>

#include "support/environment.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<float> sum_from(const Session& session) {
  const Tensor<float> x({2}, {1, 2});
  return values_of<float>(session.run({x, x})["sum"]);
}

TEST(DirectMl, IsThePlatformsAcceleratorAndInTheRuntime) {
  const ProviderStatus status = Runtime::load().probe(platform_accelerator());
  EXPECT_EQ(status.name, "directml");
  EXPECT_TRUE(status.supported);
  EXPECT_TRUE(status.in_build);
}

TEST(DirectMl, RunsTheModelOrSaysWhyNot) {
  const ProviderStatus status = Runtime::load().probe(DirectMl{});
  const Session session =
      load(sum_and_product_model(), {.providers = {DirectMl{}}, .fallback = true});
  const Report& report = session.report();
  std::cout << report << '\n';
  EXPECT_THAT(sum_from(session), ElementsAre(2, 4));
  if (status.registers) {
    EXPECT_EQ(report.providers.front().name, "directml");
    EXPECT_GT(report.providers.front().nodes, 0);
    return;
  }
  EXPECT_EQ(report.providers.front().name, "cpu");
  ASSERT_EQ(report.fallbacks.size(), 1);
  EXPECT_EQ(report.fallbacks[0].provider, "directml");
  EXPECT_EQ(report.fallbacks[0].stage, Fallback::Stage::registration);
  EXPECT_THAT(status.reason, HasSubstr("DirectX 12"));
  EXPECT_TRUE(throws(ErrorCode::provider_failed, {"on directml (registration)", "DirectX 12"},
                     [] { load(sum_and_product_model(), {.providers = {DirectMl{}}}); }));
}

TEST(DirectMl, IsNotInThePlainRuntime) {
  const SessionOptions options{.runtime = Runtime::load(asset("ort-1-20")),
                               .providers = {DirectMl{}}};
  EXPECT_TRUE(throws(ErrorCode::provider_failed, {"not in this build", "onnxruntime-directml"},
                     [&] { load(sum_and_product_model(), options); }));
}

TEST(Dlls, ThatCannotServeGetTheirCause) {
  const TemporaryFolder folder;
  constexpr ErrorCode not_found = ErrorCode::runtime_not_found;
  EXPECT_TRUE(throws(not_found, {"prose.dll", "not a DLL"},
                     [&] { Runtime::load(folder.write("prose.dll", std::string(999, 'a'))); }));
  EXPECT_TRUE(throws(not_found, {"kernel32.dll", "lacks OrtGetApiBase"},
                     [] { Runtime::load("kernel32.dll"); }));

  std::ifstream file(asset("ort-1-20") / "onnxruntime.dll", std::ios::binary);
  std::string needy(std::istreambuf_iterator<char>(file), {});
  needy.replace(needy.find("MSVCP140.dll"), 8, "ABSENT00");
  EXPECT_TRUE(throws(not_found, {"needy.dll", "a DLL that it needs is missing"},
                     [&] { Runtime::load(folder.write("needy.dll", needy)); }));
}

TEST(Dlls, AreFoundThroughPathButNotInTheSystemsOrTheWorkingFolder) {
  const TemporaryFolder root;
  for (const char* name : {"System32/onnxruntime.dll", "onnxruntime.dll"}) root.write(name, "");
  const fs::path start = fs::current_path();
  const char* system = std::getenv("SystemRoot");
  ASSERT_NE(system, nullptr);
  const fs::path real_system = system;
  fs::current_path(root.path());
  set_variable("SystemRoot", root.path());
  set_variable("PATH", (root.path() / "System32" += ";.;;") += fs::absolute(asset("ort-1-20")));
  std::vector<std::string> versions;
  for (const RuntimeCandidate& candidate : Runtime::search()) {
    if (candidate.origin == "PATH") versions.push_back(candidate.version);
  }
  set_variable("SystemRoot", real_system);
  fs::current_path(start);
  EXPECT_THAT(versions, ElementsAre("1.20.1"));
}

}  // namespace
}  // namespace mortar::test
