#include <gtest/gtest.h>

#include <functional>
#include <stop_token>

#include <mortar/mortar.hpp>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

/// One part of several stages. The verbose log tells when each ends.
class StoppingFastCpu : public testing::Test {
 protected:
  static Graph convolutions() {
    Graph graph;
    GraphValue x = graph.input("x", ElementType::float32, {1, 16, 8, 8});
    const GraphValue weights = graph.constant(Tensor<float>({16, 16, 3, 3}));
    for (int layer = 0; layer < 8; ++layer) {
      x = graph.node("Conv", {x, weights}, {{"pads", {1, 1, 1, 1}}});
    }
    graph.output("y", x);
    return graph;
  }

  void hear(const LogMessage& message) {
    if (!message.text.starts_with("stage took")) return;
    ++stages_;
    after_stage_();
  }

  int stages_ = 0;
  std::function<void()> after_stage_ = [] {};
  const Tensor<float> image_{{1, 16, 8, 8}};
  const Session session_ =
      load(convolutions(), {.providers = {FastCpu{.extra = {{"parts", "all"}}}},
                            .threads = 1,
                            .log_level = LogLevel::verbose,
                            .log_handler = [this](const LogMessage& message) { hear(message); }});
};

TEST_F(StoppingFastCpu, TakesEffectBetweenTwoStages) {
  std::stop_source stop;
  after_stage_ = [&] { stop.request_stop(); };
  EXPECT_TRUE(throws(ErrorCode::cancelled, {},
                     [&] { session_.run({image_}, {.stop = stop.get_token()}); }));
  EXPECT_EQ(stages_, 1);
  session_.run({image_});
  EXPECT_GT(stages_, 2);
}

TEST_F(StoppingFastCpu, IgnoresEntriesThatNameNoRun) {
  after_stage_ = [&] { session_.set_dynamic_options({{"ep.mortarfastcpu.stop_run", "2"}}); };
  for (const char* key : {"ep.mortarfastcpu.stop_flag", "ep.mortarfastcpu.run_name"}) {
    EXPECT_EQ(session_.run({image_}, {.config = {{key, "1"}}}).size(), 1);
  }
}

}  // namespace
}  // namespace mortar::test
