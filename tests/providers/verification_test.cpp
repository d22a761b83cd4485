#include <gmock/gmock.h>

#include <thread>

#include "providers/fixtures.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;

Session verified(const std::string& fault, const Verification& verification = {}) {
  return load(relu_then_neg_model(), {.providers = {faulty(fault)}, .verify = verification});
}

TEST(Verification, CatchesWrongNumbers) {
  EXPECT_TRUE(throws(failed, {"Faulty (verification)", "output \"y\" is near zero"},
                     [] { verified("zeros"); }));
  EXPECT_TRUE(throws(failed, {"NaN"}, [] { verified("nan"); }));
  EXPECT_TRUE(throws(failed, {"near zero"}, [] { verified("later"); }));
  EXPECT_EQ(verified("none").report().verified_error, 0);
}

TEST(Verification, UsesTheSamplesGiven) {
  const NamedValues negative{{"x", Tensor<float>({1, 4}, {-1, -1, -1, -1})}};
  const NamedValues positive{{"x", Tensor<float>({1, 4}, {1, 1, 1, 1})}};
  EXPECT_EQ(verified("zeros", {.samples = {negative}}).report().verified_error, 0);
  EXPECT_TRUE(throws(failed, {}, [&] { verified("zeros", {.samples = {negative, positive}}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"other samples", "float32[n,4]"},
                     [] { verified("none", {.samples = {{{"x", Tensor<float>({3})}}}}); }));
}

TEST(Verification, FallsBackLikeAnyFailure) {
  const Session session =
      load(relu_then_neg_model(),
           {.providers = {faulty("zeros")}, .fallback = true, .verify = Verification{}});
  ASSERT_EQ(session.report().fallbacks.size(), 1);
  EXPECT_EQ(session.report().fallbacks[0].stage, Fallback::Stage::verification);
  EXPECT_THAT(values_of<float>(session.run({Tensor<float>({1, 4}, {1, 2, 3, 4})})[0]),
              ElementsAre(-1, -2, -3, -4));
}

TEST(Verification, AFailureKeepsTheOlderOptimisedModel) {
  const TemporaryFolder folder;
  const auto saved = folder.write("saved.onnx", "older");
  const auto load_and_save = [&] {
    load(relu_then_neg_model(), {.providers = {Provider{"fast-cpu"}},
                                 .verify = Verification{.samples = {{{"x", Tensor<float>({3})}}}},
                                 .save_optimized = saved});
  };
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"other samples"}, load_and_save));
  EXPECT_EQ(std::filesystem::file_size(saved), 5);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Concurrency, RunsTakeTurnsOnAProviderThatCannotOverlap) {
  const Session session = load(relu_then_neg_model(), {.providers = {faulty("none")}});
  const auto work = [&] {
    for (int run = 0; run < 100; ++run) EXPECT_NO_THROW(session.run({Tensor<float>({1, 4})}));
  };
  const std::jthread other(work);
  work();
}

}  // namespace
}  // namespace mortar::test
