// Forking while other threads are inside Mortar.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <latch>
#include <thread>

#include <mortar/mortar.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

/// Whether `work` ends in a forked child, and returns true there.
bool holds_in_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    try {
      _exit(work() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Fork, LeavesNoLockOfMortarsHeld) {
  const Runtime runtime = Runtime::load();
  const auto take_each_lock = [&] {
    runtime.set_default_providers({});
    return Runtime::load().api_version() > 0 && !runtime.devices().empty() &&
           Device::cuda(7).id() == 7 && !provider_names().empty();
  };
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) take_each_lock();
  });
  for (int child = 0; child < 100; ++child) ASSERT_TRUE(holds_in_child(take_each_lock));
}

TEST(Fork, WaitsForOtherThreadsLoads) {
  const std::vector<std::byte> model = convolution_model().serialize();
  const auto load_one = [&] {
    return !Session::from_bytes(model, {.threads = 1}).inputs().empty();
  };
  load_one();
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) load_one();
  });
  for (int child = 0; child < 200; ++child) ASSERT_TRUE(holds_in_child(load_one));
}

TEST(Fork, WaitsForARuntimeThatIsStarting) {
  const auto older = asset("ort-1-20");
  std::atomic<bool> started = false;
  std::latch has_begun(1);
  const std::jthread starter([&] {
    has_begun.count_down();
    Runtime::load(older);
    started = true;
  });
  has_begun.wait();
  do {
    ASSERT_TRUE(holds_in_child([&] {
      const Session session = load(sum_and_product_model(), {.runtime = Runtime::load(older)});
      return session.run({Tensor<float>({1}), Tensor<float>({1})}).size() == 2;
    }));
  } while (!started);
}

TEST(Fork, RefusesOnlyTheBindingThatWasInUse) {
  std::latch running(1);
  std::latch forked(1);
  const auto wait = [&](const TensorView<const float>&, KernelOutput<float> y) {
    y.allocate({});
    running.count_down();
    forked.wait();
  };
  Graph graph;
  graph.output("y", graph.node("test::Wait", {graph.input("x", ElementType::float32, {})}));
  const Session session =
      load(graph, {.threads = 1, .operators = {make_operator("test::Wait", wait)}});
  Binding idle(session);
  Binding in_use(session);
  in_use.bind_input("x", Tensor<float>::scalar(1));
  in_use.bind_output("y", Device::cpu());
  const std::jthread runner([&] { in_use.run(); });
  running.wait();
  EXPECT_TRUE(holds_in_child([&] {
    idle.clear_inputs();
    return static_cast<bool>(
        throws(ErrorCode::unsupported, {"forked"}, [&] { in_use.clear_inputs(); }));
  }));
  forked.count_down();
}

}  // namespace
}  // namespace mortar::test
