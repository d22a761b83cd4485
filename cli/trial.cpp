#include "trial.hpp"

#if defined(_WIN32)
#include "support/windows.hpp"
// It needs windows.h first.
#include <psapi.h>
#elif defined(__APPLE__)
#include <mach/mach.h>
#endif

#include <algorithm>
#include <fstream>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include "inputs.hpp"
#include "model_command.hpp"
#include "support/text.hpp"

namespace mortar::cli {
namespace {

constexpr std::size_t least_rounds = 3;
constexpr std::size_t most_rounds = 1000;

/// The memory that the process is using now; 0 if the system does not say.
std::uint64_t resident_memory() {
#if defined(_WIN32)
  PROCESS_MEMORY_COUNTERS counters{};
  GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return counters.WorkingSetSize;
#elif defined(__APPLE__)
  mach_task_basic_info task{};
  mach_msg_type_number_t size = MACH_TASK_BASIC_INFO_COUNT;
  task_info(mach_task_self(), MACH_TASK_BASIC_INFO, reinterpret_cast<task_info_t>(&task), &size);
  return task.resident_size;
#else
#if defined(__GLIBC__)
  malloc_trim(0);  // or a session would seem to cost nothing where an earlier one has been
#endif
  std::ifstream status("/proc/self/status");
  std::uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmRSS:") status >> kibibytes;
  }
  return kibibytes * 1024;
#endif
}

}  // namespace

TrialRunner::TrialRunner(std::filesystem::path model, SessionOptions options, const Session& stock,
                         std::vector<NamedValues> samples)
    : model_(std::move(model)),
      options_(std::move(options)),
      stock_(stock),
      samples_(std::move(samples)) {
  for (const NamedValues& sample : samples_) {
    try {
      expected_.push_back(stock_.run(sample));
    } catch (const Error& error) {
      detail::fail(error.code(), "the stock CPU provider cannot run ", describe_inputs(sample),
                   "; give inputs that suit the model with -i or --shape\n", error.what());
    }
  }
}

double TrialRunner::run_checked(const Session& session, double tolerance, Trial& trial) const {
  double seconds = 0;
  for (std::size_t sample = 0; sample < samples_.size(); ++sample) {
    const Stopwatch stopwatch;
    const Outputs actual = session.run(samples_[sample]);
    seconds += stopwatch.seconds();
    for (const OutputDifference& output : compare_outputs(expected_[sample], actual, tolerance)) {
      trial.error = std::max(trial.error, output.relative_error);
      if (trial.problem.empty() && !output.problem.empty()) {
        trial.problem = detail::concat("output \"", output.name, "\" ", output.problem);
      }
    }
  }
  return seconds;
}

double TrialRunner::run_stock() const {
  const Stopwatch stopwatch;
  for (const NamedValues& sample : samples_) stock_.run(sample);
  return stopwatch.seconds();
}

Trial TrialRunner::run(const Setting& setting, double tolerance, double seconds) const {
  SessionOptions options = options_;
  options.providers = {setting.provider};
  options.threads = setting.threads;
  const std::string name = setting.provider.reported_name();
  if (name == "fast-cpu") options.providers.front().options["precision"] = setting.precision;

  Trial trial{setting};
  try {
    const std::uint64_t before = resident_memory();
    const Session session(model_, options);
    const Report& report = session.report();
    if (name == "fast-cpu" && !report.why_not_fast_cpu.empty()) {
      return {setting, report.why_not_fast_cpu};
    }
    // It would pass with the error of exact arithmetic, and be pasted where it has another.
    if (report.precision && !report.precision->why_exact.empty()) {
      return {setting, "it would run " + to_string(*report.precision)};
    }
    // The runtime lays its buffers out anew for the second run of a shape.
    for (int warm_up = 0; warm_up < 2; ++warm_up) run_checked(session, tolerance, trial);
    if (before > 0) trial.memory_bytes = std::max(resident_memory(), before) - before;

    std::vector<double> own_times;
    std::vector<double> stock_times;
    for (const Stopwatch elapsed;
         own_times.size() < least_rounds ||
         (elapsed.seconds() < seconds && own_times.size() < most_rounds);) {
      stock_times.push_back(run_stock());
      own_times.push_back(run_checked(session, tolerance, trial));
    }
    trial.seconds = median(own_times) / static_cast<double>(samples_.size());
    const bool is_stock =
        name == "cpu" && setting.provider.options.empty() && setting.threads == options_.threads;
    trial.speedup = is_stock ? 1 : median(stock_times) / median(own_times);
  } catch (const Error& error) {
    return {setting, error.what()};
  }
  return trial;
}

}  // namespace mortar::cli
