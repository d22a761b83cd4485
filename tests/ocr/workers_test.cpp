#include "ocr/workers.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace mortar::ocr {
namespace {

using namespace std::chrono_literals;

TEST(OcrWorkers, EveryThreadHelpsWithEachLoop) {
  Workers workers(3);
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  for (int round = 0; round < 20; ++round) {
    std::atomic<int> begun = 0;
    std::atomic<int> met = 0;
    workers.for_each(3, [&](std::size_t) {
      ++begun;
      while (begun < 3 && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(100us);
      if (begun == 3) ++met;
    });
    ASSERT_EQ(met, 3) << "in round " << round;
  }
}

TEST(OcrWorkers, CallersThatShareThemGetEachTurnOnce) {
  Workers workers(3);
  const auto call = [&] {
    for (std::size_t round = 0; round < 200; ++round) {
      std::vector<int> turns(round % 9);
      workers.for_each(turns.size(), [&](std::size_t index) { ++turns[index]; });
      EXPECT_EQ(turns, std::vector<int>(turns.size(), 1));
    }
  };
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) caller = std::thread(call);
  for (std::thread& caller : callers) caller.join();
}

}  // namespace
}  // namespace mortar::ocr
