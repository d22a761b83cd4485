#include <gmock/gmock.h>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

using namespace std::chrono_literals;

NamedValues steps(std::int64_t count) { return {{"steps", Tensor<std::int64_t>::scalar(count)}}; }
std::int64_t count_of(const Outputs& outputs) { return outputs["count"].as<std::int64_t>()(); }

TEST(Async, WorksWithOneThreadAndOwnsWhatItNeeds) {
  std::vector<std::future<Outputs>> results;
  {
    const Session session = load(counting_model(), {.threads = 1});
    for (int i = 0; i < 20; ++i) results.push_back(session.run_async(steps(i)));
  }
  for (int i = 0; i < 20; ++i) EXPECT_EQ(count_of(results[i].get()), i);
}

TEST(Async, CallsBackWithTheResultOrTheError) {
  const Session session = load(counting_model());
  const auto through_callback = [&](const NamedValues& inputs) {
    const auto passed = std::make_shared<std::promise<std::future<Outputs>>>();
    session.run_async(inputs, {}, [passed](std::future<Outputs> result) {
      passed->set_value(std::move(result));
    });
    return passed->get_future().get().get();
  };
  EXPECT_EQ(count_of(through_callback(steps(5))), 5);
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"\"steps\"", "missing"}, [&] { through_callback({}); }));
}

TEST(Async, LogsAnExceptionFromTheCallback) {
  const auto logged = std::make_shared<std::promise<std::string>>();
  const auto keep = [logged](const LogMessage& message) {
    if (message.level == LogLevel::error) logged->set_value(std::string(message.text));
  };
  load(counting_model(), {.log_handler = keep}).run_async(steps(1), {}, [](auto) {
    throw std::runtime_error("oops");
  });
  EXPECT_THAT(logged->get_future().get(), testing::HasSubstr("oops"));
}

TEST(Cancelling, StopsOneRunAndLeavesTheSessionUsable) {
  const Session session = load(counting_model());
  std::stop_source stop;
  auto endless = session.run_async({{"steps", forever()}}, {.stop = stop.get_token()});
  EXPECT_EQ(endless.wait_for(20ms), std::future_status::timeout);
  stop.request_stop();
  EXPECT_TRUE(throws(ErrorCode::cancelled, {"cancelled"}, [&] { endless.get(); }));
  EXPECT_TRUE(
      throws(ErrorCode::cancelled, {}, [&] { session.run(steps(1), {.stop = stop.get_token()}); }));
  EXPECT_EQ(count_of(session.run(steps(3))), 3);
}

TEST(Timeouts, EndOnlyTheRunThatPassesItsOwn) {
  const Session session = load(counting_model());
  auto endless = session.run_async({{"steps", forever()}}, {.timeout = 30ms});
  EXPECT_TRUE(throws(ErrorCode::timed_out, {"time limit"},
                     [&] { session.run({forever()}, {.timeout = 10ms}); }));
  EXPECT_TRUE(throws(ErrorCode::timed_out, {}, [&] { endless.get(); }));
  EXPECT_EQ(count_of(session.run(steps(3), {.timeout = std::chrono::nanoseconds::max()})), 3);
}

TEST(Cancelling, StopsALoad) {
  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(throws(ErrorCode::cancelled, {"loading"},
                     [&] { load(convolution_model(), {.stop = stop.get_token()}); }));
}

}  // namespace
}  // namespace mortar::test
