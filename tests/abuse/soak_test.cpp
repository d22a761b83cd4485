#include <unistd.h>

#include <fstream>
#include <iostream>

#include <mortar/binding.hpp>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

using namespace std::chrono_literals;

std::int64_t resident_bytes() {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

TEST(Soak, MemoryStaysLevelOverAMillionRuns) {
  const Session sums = load(sum_and_product_model());
  const Session convolution = load_convolution({.threads = 1});
  const Session texts = load(identity_model({.element = ElementType::string}));
  const Session lists = load(identity_model(
      {.kind = ValueKind::sequence, .contained = {{.element = ElementType::float32}}}));
  PreparedCall call = sums.prepare();
  Binding binding(sums);
  const std::stop_source never;
  const auto text = Tensor<std::string>::scalar(std::string(100, 'a'));

  const auto run_ten_ways = [&](int round) {
    Tensor<float> row({1 + round % 97});
    row(0) = 3;
    const NamedValues inputs{{"left", row}, {"right", row}};
    ASSERT_EQ(sums.run(inputs)["sum"].as<float>()(0), 6);
    ASSERT_EQ(call.run({row, row})["product"].as<float>()(0), 9);
    ASSERT_EQ(sums.run(inputs, {.stop = never.get_token(), .timeout = 1h}).size(), 2U);
    ASSERT_EQ(sums.run_async(inputs).get().size(), 2U);
    binding.bind_input("left", row);
    binding.bind_input("right", row);
    binding.bind_output("sum", Device::cpu());
    ASSERT_EQ(binding.run()["sum"].as<float>()(0), 6);
    const Tensor<float> image({1, 8, 1 + round % 13, 1 + round % 11});
    ASSERT_EQ(convolution.run({image})["y"].tensor().shape()[2], image.shape()[2]);
    ASSERT_EQ(texts.run({text})["y"].as<std::string>()(), text());
    ASSERT_EQ(lists.run({Value::sequence({row, row})})["y"].items().size(), 2U);
    ASSERT_TRUE(throws(ErrorCode::invalid_argument, {}, [&] { sums.run({row, text}); }));
    // Sizes that cannot be broadcast fail inside the runtime.
    ASSERT_THROW(sums.run({Tensor<float>({2}), Tensor<float>({3})}, {.log_level = LogLevel::fatal}),
                 Error);
  };

  std::int64_t early = 0;
  for (int round = 0; round < 100'000; ++round) {
    if (round == 10'000) early = resident_bytes();
    ASSERT_NO_FATAL_FAILURE(run_ten_ways(round));
  }
  const std::int64_t growth = resident_bytes() - early;
  std::cout << "resident after 100,000 runs: " << early << " bytes; growth since: " << growth
            << '\n';
  ASSERT_GT(early, 0);
  // The smallest allocation, lost once a round, would add 2.9 MB.
  EXPECT_LT(growth, 1'000'000);
}

}  // namespace
}  // namespace mortar::test
