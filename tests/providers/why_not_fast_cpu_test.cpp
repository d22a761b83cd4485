// The reasons travel from the plug-in to the report of the session that they are about.

#include <gmock/gmock.h>

#include <thread>

#include "providers/fixtures.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Graph chain_of(const std::string& op, int length) {
  Graph graph;
  GraphValue value = graph.input("x", ElementType::float32, {4});
  for (int node = 0; node < length; ++node) value = graph.node(op, {value});
  graph.output("y", value);
  return graph;
}

std::string why_not(int tangents, const SessionOptions& options = {}) {
  return load(chain_of("Tan", tangents), options).report().why_not_fast_cpu;
}

std::string lacks(int tangents) {
  return "it leaves every node: fast-cpu does not have this operator (" + std::to_string(tangents) +
         " Tan)";
}

TEST(WhyNotFastCpu, IsKnownAtAnyLogLevelAndOnTheOldestRuntime) {
  const auto ignore = [](const LogMessage&) {};
  for (const Runtime& runtime : {Runtime::load(), Runtime::load(asset("ort-1-23"))}) {
    for (const LogLevel level : {LogLevel::verbose, LogLevel::fatal}) {
      EXPECT_EQ(why_not(2, {.runtime = runtime, .log_level = level, .log_handler = ignore}),
                lacks(2));
    }
  }
}

TEST(WhyNotFastCpu, NamesOptimisationThatIsOff) {
  EXPECT_EQ(why_not(1, {.optimization = Optimization::none}), "optimisation is off");
}

TEST(WhyNotFastCpu, IsEachSessionsOwnWhenSeveralLoadAtOnce) {
  std::vector<std::jthread> threads;
  for (int tangents = 1; tangents <= 4; ++tangents) {
    threads.emplace_back([tangents] {
      for (int turn = 0; turn < 10; ++turn) EXPECT_EQ(why_not(tangents), lacks(tangents));
    });
  }
}

TEST(WhyNotFastCpu, SurvivesALoadInsideALogHandler) {
  std::string inner;
  const auto load_another = [&](const LogMessage& message) {
    if (message.text.starts_with("takes 0 of 3")) inner = why_not(5);
  };
  EXPECT_EQ(why_not(3, {.log_level = LogLevel::info, .log_handler = load_another}), lacks(3));
  EXPECT_EQ(inner, lacks(5));
}

TEST(WhyNotFastCpu, IsTooLittleGainUnlessAllPartsAreAskedFor) {
  EXPECT_THAT(load(chain_of("Exp", 1)).report().why_not_fast_cpu, HasSubstr("no faster"));
  const Session all = load(chain_of("Exp", 1), {.providers = {FastCpu{.extra{{"parts", "all"}}}}});
  EXPECT_THAT(placement(all), ElementsAre("fast-cpu=1", "cpu=0"));
  EXPECT_EQ(all.report().why_not_fast_cpu, "");
}

}  // namespace
}  // namespace mortar::test
