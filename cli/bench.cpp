#include <fmt/core.h>
#if defined(_WIN32)
#include "support/windows.hpp"
// It needs windows.h first.
#include <psapi.h>
#else
#include <sys/resource.h>
#endif

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>

#include "inputs.hpp"
#include "model_command.hpp"
#include "profile.hpp"
#include "progress.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

constexpr int max_runs = 1'000'000;
constexpr std::size_t max_profiled_runs = 20;

/// The process's largest resident size so far; 0 if the system does not say.
std::uint64_t peak_memory() {
#if defined(_WIN32)
  PROCESS_MEMORY_COUNTERS counters{};
  GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return counters.PeakWorkingSetSize;
#elif defined(__APPLE__)
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
#else
  // Linux's getrusage would include the peak of the process that started this one.
  std::ifstream status("/proc/self/status");
  std::uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024;
#endif
}

struct Measurement {
  double percentile(double fraction) const {
    const auto rank = static_cast<std::size_t>(std::ceil(fraction * latencies.size()));
    return latencies[std::max<std::size_t>(rank, 1) - 1];
  }
  double mean() const {
    return std::accumulate(latencies.begin(), latencies.end(), 0.0) / latencies.size();
  }

  double load_seconds = 0;
  double first_run_seconds = 0;
  std::vector<double> latencies;  ///< Sorted.
  std::uint64_t peak_bytes = 0;
  std::vector<OperatorTime> operators;
};

constexpr std::pair<const char*, double> percentiles[] = {
    {"min", 0}, {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}};

class Bench final : public ModelCommand {
 public:
  void declare(Flags flags) override {
    flags.option("--seconds", "S", seconds_, 0.0, 86400.0, "How long to measure");
    flags.option("--runs", "N", runs_, 1, max_runs, "Measure this many runs instead");
    flags.option("--warmup", "N", warm_up_runs_, 1, max_runs, "Runs before measuring");
    flags.flag("--profile", profile_, "Also show the time of each kind of operator");
    declare_common(flags);
    input_flags_.declare(flags);
    flags.examples(
        "  mortar bench model.onnx --shape x=1x3x48x320 --threads 1\n"
        "  mortar bench model.onnx --provider cpu --profile");
  }

  int run() override {
    const SessionOptions options = session_flags_.options();
    const std::filesystem::path path = fetch_model();
    Measurement result;
    const Stopwatch loading;
    const Session session = open_session(path, options);
    result.load_seconds = loading.seconds();

    const NamedValues inputs = input_flags_.complete_once(session, input_flags_.load(session));
    measure(session, inputs, result);
    result.peak_bytes = peak_memory();
    if (profile_) {
      const std::size_t runs = std::min(result.latencies.size(), max_profiled_runs);
      result.operators = profile_operators(path, options, inputs, runs);
    }
    const int threads = options.threads > 0 ? options.threads : session.runtime().threads();
    print(json_ ? as_json(session, inputs, threads, result).line()
                : as_text(session, inputs, threads, result));
    return 0;
  }

 private:
  void measure(const Session& session, const NamedValues& inputs, Measurement& result) const {
    const auto time_run = [&] {
      const Stopwatch stopwatch;
      session.run(inputs);
      return stopwatch.seconds();
    };
    result.first_run_seconds = time_run();
    for (int run = 1; run < warm_up_runs_; ++run) time_run();

    ProgressBar bar("measuring", "runs");
    const Stopwatch elapsed;
    const std::size_t most = runs_ > 0 ? runs_ : max_runs;
    do {
      result.latencies.push_back(time_run());
      bar.update(result.latencies.size(), runs_);
    } while (result.latencies.size() < most && (runs_ > 0 || elapsed.seconds() < seconds_));
    std::ranges::sort(result.latencies);
  }

  Json as_json(const Session& session, const NamedValues& inputs, int threads,
               const Measurement& result) const {
    Json latency = Json::object({{"mean", result.mean()}});
    for (const auto& [name, fraction] : percentiles) latency.add(name, result.percentile(fraction));
    Json json = start_json(session);
    json.add("inputs", describe_json(inputs));
    json.add("threads", threads);
    json.add("load_seconds", result.load_seconds);
    json.add("first_run_seconds", result.first_run_seconds);
    json.add("runs", result.latencies.size());
    json.add("latency_seconds", latency);
    json.add("runs_per_second", 1 / result.mean());
    json.add("peak_memory_bytes", result.peak_bytes > 0 ? Json(result.peak_bytes) : Json());
    Json operators = Json::array();
    for (const OperatorTime& time : result.operators) {
      operators.add(Json::object({{"operator", time.name},
                                  {"provider", time.provider},
                                  {"calls", time.calls},
                                  {"seconds", time.seconds},
                                  {"share", time.share}}));
    }
    if (profile_) json.add("profile", operators);
    return json;
  }

  std::string as_text(const Session& session, const NamedValues& inputs, int threads,
                      const Measurement& result) const {
    std::string latency;
    for (const auto& [name, fraction] : percentiles) {
      latency += fmt::format("{} {}   ", name, format_seconds(result.percentile(fraction)));
    }
    std::string text = printable(model_) + '\n';
    text += format_table(
        {{"runtime", session.report().runtime},
         {"providers", describe_providers(session.report())},
         {"threads", std::to_string(threads)},
         {"inputs", describe_inputs(inputs)},
         {"load", format_seconds(result.load_seconds)},
         {"first run", format_seconds(result.first_run_seconds)},
         {"latency", latency},
         {"throughput",
          fmt::format("{:.1f} runs/s over {} runs", 1 / result.mean(), result.latencies.size())},
         {"peak memory", result.peak_bytes > 0 ? format_bytes(result.peak_bytes) : "unknown"}});
    if (!profile_) return text;

    Table rows{{"operator", "provider", "calls", "time", "share"}};
    for (const OperatorTime& time : result.operators) {
      rows.push_back({time.name, time.provider, fmt::format("{:g}", time.calls),
                      format_seconds(time.seconds), fmt::format("{:.1f}%", 100 * time.share)});
    }
    return text + "\nOne run by operator, after optimisation\n" + format_table(rows);
  }

  InputFlags input_flags_;
  double seconds_ = 2;
  int runs_ = 0;
  int warm_up_runs_ = 3;
  bool profile_ = false;
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<Bench>(); }

}  // namespace mortar::cli
