// Many threads on the same objects. `./dev test tsan` runs these under ThreadSanitizer.

#include <latch>
#include <thread>

#include <mortar/binding.hpp>
#include <mortar/ocr.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

using namespace std::chrono_literals;

void on_four_threads(const std::function<void(int)>& work) {
  std::latch ready(4);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int index = 0; index < 4; ++index) {
    threads.emplace_back([&, index] {
      ready.arrive_and_wait();
      work(index);
    });
  }
}

Tensor<float> picture(std::int64_t side) {
  Tensor<float> tensor({1, 8, side, side});
  for (int index = 0; float& value : tensor.data()) value = static_cast<float>(index++ % 5);
  return tensor;
}

NamedValues steps(std::int64_t count) { return {{"steps", Tensor<std::int64_t>::scalar(count)}}; }

TEST(Threads, LoadAndRunSessionsOfTheirOwn) {
  const Graph graph = counting_model();
  on_four_threads([&](int index) {
    EXPECT_EQ(load(graph, {.threads = 1}).run(steps(index))["count"].as<std::int64_t>()(), index);
  });
}

TEST(Threads, ShareASessionInEveryWayOfRunning) {
  for (const char* provider : {"cpu", "fast-cpu"}) {
    const SessionOptions options{.providers = {Provider{provider}}, .threads = 1};
    const Session session = load_convolution(options);
    const Session reference = load_convolution(options);
    const PreparedCall prepared = session.prepare();
    Binding binding(session);
    binding.bind_input("x", picture(5));
    binding.bind_output("y", Device::cpu());
    on_four_threads([&](int index) {
      PreparedCall call = prepared;
      // New shapes keep fast-cpu making and dropping plans.
      for (int round = 0; round < 40; ++round) {
        const Tensor<float> x = picture(3 + (round + index) % 20);
        const auto expected = values_of<float>(reference.run({x})["y"]);
        const RunOptions trimming{.timeout = 1h, .release_memory = round % 8 == 0};
        EXPECT_EQ(values_of<float>(session.run({x}, trimming)["y"]), expected);
        EXPECT_EQ(values_of<float>(call.run({x})["y"]), expected);
        EXPECT_EQ(values_of<float>(session.run_async({{"x", x}}).get()["y"]), expected);
        EXPECT_EQ(binding.run()["y"].tensor().shape(), (Shape{1, 16, 5, 5}));
      }
    });
  }
}

TEST(Threads, StopsAndTimeoutsRaceTheEndOfARun) {
  const Session session = load(counting_model(), {.threads = 1});
  on_four_threads([&](int /*index*/) {
    for (int round = 0; round < 50; ++round) {
      std::stop_source stop;
      auto brief = session.run_async(steps(round), {.stop = stop.get_token()});
      auto endless = session.run_async({{"steps", forever()}}, {.stop = stop.get_token()});
      EXPECT_TRUE(throws(ErrorCode::timed_out, {},
                         [&] { session.run({forever()}, {.timeout = round * 20us}); }));
      stop.request_stop();
      EXPECT_TRUE(throws(ErrorCode::cancelled, {}, [&] { endless.get(); }));
      try {
        EXPECT_EQ(brief.get()["count"].as<std::int64_t>()(), round);
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::cancelled);
      }
    }
  });
}

TEST(Threads, ShareAReaderWhileOneIsCancelled) {
  const ocr::Reader reader({.models = ocr::Models::from_folder(asset("ocr-v4")), .threads = 3});
  const Document document(MORTAR_OCR_SAMPLE);
  on_four_threads([&](int index) {
    const Image image = document.page(0);
    if (index > 0) {
      EXPECT_TRUE(reader.read(image).text().starts_with("Corner Bakery\n12 Mill Lane\n"));
      return;
    }
    std::stop_source stop;
    std::jthread stopper;
    const auto stop_during_recognition = [&](ocr::Stage stage, const ocr::Page& /*page*/) {
      if (stage == ocr::Stage::classify) stopper = std::jthread([&] { stop.request_stop(); });
      if (stage == ocr::Stage::recognise) stopper.join();
    };
    EXPECT_TRUE(throws(ErrorCode::cancelled, {}, [&] {
      reader.read(image, {.on_stage = stop_during_recognition, .stop = stop.get_token()});
    }));
  });
}

/// Breaks the rule that a prepared call is for one thread, to show that races are still seen.
TEST(Threads, DISABLED_RaceOnAPreparedCall) {
  PreparedCall call = load_convolution({.threads = 1}).prepare();
  on_four_threads([&](int index) {
    for (int round = 0; round < 1000; ++round) call.run({picture(3 + index)});
  });
}

}  // namespace
}  // namespace mortar::test
