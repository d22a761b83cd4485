#include "profile.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "support/files.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;

class ScratchFolder {
 public:
  ScratchFolder() { fs::create_directory(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  const fs::path path = detail::temporary_beside(fs::temp_directory_path() / "profile");
};

std::string record_trace(const fs::path& model, SessionOptions& options, const NamedValues& inputs,
                         std::size_t runs) {
  const InterruptGuard guard;
  const ScratchFolder folder;
  options.profile_prefix = folder.path / "trace";
  const Session session(model, options);
  for (std::size_t run = 0; run < runs && !guard.interrupted(); ++run) session.run(inputs);
  return detail::read_file(session.end_profiling(), "profile");
}

}  // namespace

std::vector<OperatorTime> profile_operators(const fs::path& model, SessionOptions options,
                                            const NamedValues& inputs, std::size_t runs) {
  // Events are listed as they end, so those of each run come before its "model_run".
  const auto events = nlohmann::json::parse(record_trace(model, options, inputs, runs + 1));
  const auto is_run = [](const nlohmann::json& event) { return event.at("name") == "model_run"; };
  auto warm_up_runs = std::ranges::count_if(events, is_run) - static_cast<std::ptrdiff_t>(runs);

  std::map<std::pair<std::string, std::string>, OperatorTime> totals;
  double total_seconds = 0;
  for (const nlohmann::json& event : events) {
    if (is_run(event)) --warm_up_runs;
    if (warm_up_runs > 0 || !event.at("name").get<std::string>().ends_with("_kernel_time"))
      continue;
    const nlohmann::json& details = event.at("args");
    const std::string provider = details.value("provider", "");
    const std::string name = details.value("op_name", "");
    // A fused group is named after its provider and a hash.
    OperatorTime& time = totals[{name.starts_with(provider + '_') ? "(fused)" : name, provider}];
    const double seconds = event.at("dur").get<double>() * 1e-6;
    time.calls += 1;
    time.seconds += seconds;
    total_seconds += seconds;
  }

  std::vector<OperatorTime> times;
  times.reserve(totals.size());
  for (const auto& [key, total] : totals) {
    times.push_back({.name = key.first,
                     .provider = Provider{key.second}.reported_name(),
                     .calls = total.calls / static_cast<double>(runs),
                     .seconds = total.seconds / static_cast<double>(runs),
                     .share = total_seconds > 0 ? total.seconds / total_seconds : 0});
  }
  std::ranges::sort(times, std::greater(), &OperatorTime::seconds);
  return times;
}

}  // namespace mortar::cli
