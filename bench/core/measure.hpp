#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <thread>
#include <vector>

namespace bench {

struct Timing {
  int rounds;
  int calls_each_round;
  /// Before each turn, so that the last one's threads have stopped spinning.
  std::chrono::milliseconds rest{0};
};

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Times two things in alternating turns, and prints a table row: the median time of a call of
/// each, and the median of the rounds' ratios.
inline void compare(const char* label, const Timing& timing, const std::function<void()>& peer,
                    const std::function<void()>& mortar) {
  const auto seconds = [&](const std::function<void()>& call) {
    std::this_thread::sleep_for(timing.rest);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < timing.calls_each_round; ++i) call();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return elapsed.count() / timing.calls_each_round;
  };
  seconds(peer);
  seconds(mortar);
  std::vector<double> peer_times;
  std::vector<double> mortar_times;
  std::vector<double> ratios;
  for (int round = 0; round < timing.rounds; ++round) {
    peer_times.push_back(seconds(peer));
    mortar_times.push_back(seconds(mortar));
    ratios.push_back(mortar_times.back() / peer_times.back());
  }
  const bool tiny = median(peer_times) < 1e-4;
  const double scale = tiny ? 1e9 : 1e3;
  const char* unit = tiny ? "ns" : "ms";
  std::printf("| %s | %.4g %s | %.4g %s | %.3f |\n", label, median(peer_times) * scale, unit,
              median(mortar_times) * scale, unit, median(ratios));
  std::fflush(stdout);
}

void time_call_overhead();
void time_real_model(const std::filesystem::path& model, const std::filesystem::path& scratch);
/// Loads the model and runs it a few times: "raw-memory", "stock-memory" or "default-memory".
void use_real_model(const std::filesystem::path& model, std::string_view how);

}  // namespace bench
