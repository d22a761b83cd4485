#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <mortar/session.hpp>

namespace mortar::cli {

/// One way to run a model.
struct Setting {
  Provider provider;
  /// Empty for a provider that has its own ideas of precision.
  std::string precision;
  int threads = 1;
};

/// What came of trying a setting.
struct Trial {
  Setting setting;
  /// Why it did not load or run. Nothing below is then known.
  std::string failure{};
  double seconds = 0;
  double speedup = 0;
  /// The largest of any output on any sample, as `compare_outputs` measures it.
  double error = 0;
  /// Why it is not within the tolerance.
  std::string problem{};
  std::optional<std::uint64_t> memory_bytes{};

  bool passed() const { return failure.empty() && problem.empty(); }
};

/// Tries settings against the stock CPU provider, on the same samples.
class TrialRunner {
 public:
  /// `stock` is the model, loaded with `options`. Throws if it cannot run a sample.
  TrialRunner(std::filesystem::path model, SessionOptions options, const Session& stock,
              std::vector<NamedValues> samples);

  /// Takes turns with stock for about `seconds`, and at least three times through the samples.
  Trial run(const Setting& setting, double tolerance, double seconds) const;

 private:
  double run_checked(const Session& session, double tolerance, Trial& trial) const;
  double run_stock() const;

  std::filesystem::path model_;
  SessionOptions options_;
  Session stock_;
  std::vector<NamedValues> samples_;
  std::vector<Outputs> expected_;
};

}  // namespace mortar::cli
