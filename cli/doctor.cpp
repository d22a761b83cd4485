#include <algorithm>
#include <optional>

#include "session_flags.hpp"
#include "support/locale.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

using namespace detail;

const char* verdict(const ProviderStatus& status) {
  if (status.registers) return "works";
  if (status.in_build) return "fails";
  return status.supported ? "not in this build" : "not for this system";
}

/// The reason on one line, without the list of built-in providers that each would repeat.
std::string advice(const ProviderStatus& status, const Runtime& runtime) {
  std::string reason = status.reason;
  std::ranges::replace(reason, '\n', ' ');
  const std::string list = join(runtime.built_in_providers(), ", ") + "; ";
  const std::size_t start = reason.find(list);
  return start == std::string::npos ? reason : reason.substr(start + list.size());
}

/// Builds the text and the JSON side by side.
class Doctor final : public Command {
 public:
  void declare(Flags flags) override {
    flags.flag("--json", wants_json_, "Print the result as JSON");
    flags.option("-p,--provider", "NAME[:key=value,...]", providers_,
                 "Try only this provider, and exit with 1 unless it works");
    flags.suggest("--provider", provider_names());
    runtime_flags_.declare(flags);
    flags.examples("  mortar doctor\n  mortar doctor --provider cuda:device_id=1");
  }

  int run() override {
    std::vector<Provider> providers;
    for (const std::string& text : providers_.empty() ? provider_names() : providers_) {
      providers.push_back(parse_provider(text));
    }
    json_ = Json::object({{"version", version()}, {"cores", available_cores()}});
    text_ = concat("Mortar ", version(), ", cores available: ", available_cores(), '\n');

    std::string failure;
    try {
      if (runtime_flags_.path.empty()) list_candidates();
      const Runtime runtime = runtime_flags_.load();
      describe_runtime(runtime);
      const std::vector<std::string> unusable = probe(runtime, providers);
      list_devices(runtime);
      check_locale();
      if (!providers_.empty() && !unusable.empty()) failure = "cannot use " + join(unusable, ", ");
    } catch (const Error& error) {
      failure = error.what();
    }
    if (!failure.empty()) json_.add("error", failure);
    print(wants_json_ ? json_.line() : text_);
    if (!failure.empty()) print_error(failure);
    return failure.empty() ? 0 : 1;
  }

 private:
  void list_candidates() {
    Json list = Json::array();
    Table rows;
    for (const auto& [path, origin, found_version, problem] : Runtime::search()) {
      list.add(Json::object({{"path", to_utf8(path)},
                             {"origin", origin},
                             {"version", text_or_null(found_version)},
                             {"problem", text_or_null(problem)}}));
      rows.push_back({origin, concat(path, ": ", problem.empty() ? found_version : problem)});
    }
    json_.add("candidates", list);
    text_ += "\nRuntimes looked for, in order\n" + format_table(rows);
  }

  void describe_runtime(const Runtime& runtime) {
    json_.add("runtime", Json::object({{"name", runtime.name()},
                                       {"version", runtime.version()},
                                       {"api_version", runtime.api_version()},
                                       {"path", to_utf8(runtime.path())},
                                       {"build_info", runtime.build_info()}}));
    text_ +=
        concat("\nRuntime in use\n  ", runtime.name(), " (API ", runtime.api_version(), ") at ",
               runtime.path(), "\n  built in: ", join(runtime.built_in_providers(), ", "), '\n');
  }

  /// Returns the names of those that do not work.
  std::vector<std::string> probe(const Runtime& runtime, const std::vector<Provider>& providers) {
    std::vector<ProviderStatus> statuses;
    statuses.reserve(providers.size());
    for (const Provider& provider : providers) statuses.push_back(runtime.probe(provider));
    // The nearer a provider is to working, the earlier it is listed.
    std::ranges::sort(statuses, {}, [](const ProviderStatus& status) {
      return std::tuple(!status.registers, !status.in_build, !status.supported, status.name);
    });

    std::vector<std::string> unusable;
    Json list = Json::array();
    Table rows;
    for (const ProviderStatus& status : statuses) {
      list.add(Json::object({{"name", status.name},
                             {"supported", status.supported},
                             {"in_build", status.in_build},
                             {"registers", status.registers},
                             {"reason", text_or_null(status.reason)}}));
      rows.push_back({status.name, verdict(status), advice(status, runtime)});
      if (!status.registers) unusable.push_back(status.name);
    }
    json_.add("providers", list);
    text_ += "\nProviders\n" + format_table(rows);
    return unusable;
  }

  void list_devices(const Runtime& runtime) {
    if (!runtime.supports(Feature::provider_devices)) {
      json_.add("devices", Json());
      text_ += "\nDevices\n  Listing them needs ONNX Runtime 1.22 or later.\n";
      return;
    }
    Json list = Json::array();
    Table rows;
    for (const ProviderDevice& device : runtime.devices()) {
      Json metadata = Json::object();
      for (const auto& [key, value] : device.metadata) metadata.add(key, value);
      list.add(Json::object({{"provider", device.provider},
                             {"hardware", to_string(device.hardware)},
                             {"vendor", device.vendor},
                             {"vendor_id", device.vendor_id},
                             {"device_id", device.device_id},
                             {"metadata", metadata}}));
      rows.push_back({device.provider, concat(device.hardware), device.vendor});
    }
    json_.add("devices", list);
    text_ += "\nDevices\n" + format_table(rows);
  }

  void check_locale() {
#if defined(__linux__)
    const bool installed = has_locale(default_text_locale);
    const bool replaced = !installed && has_locale(neutral_text_locale);
    const std::string fix = installed ? "" : how_to_install_locale(default_text_locale);
    json_.add("text_locale", Json::object({{"name", default_text_locale},
                                           {"installed", installed},
                                           {"replacement", replaced ? neutral_text_locale : Json()},
                                           {"fix", text_or_null(fix)}}));
    text_ += concat("\nLocale, for models that change the case of text\n  ", default_text_locale);
    if (installed) {
      text_ += " is installed.\n";
    } else if (replaced) {
      text_ += concat(" is missing, so .onnx models use ", neutral_text_locale,
                      ", with the same results.\n  For .ort models, ", fix, '\n');
    } else {
      text_ += concat(" is missing, so they fail. To mend that, ", fix, '\n');
    }
#endif
  }

  RuntimeFlags runtime_flags_;
  std::vector<std::string> providers_;
  bool wants_json_ = false;
  Json json_;
  std::string text_;
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<Doctor>(); }

}  // namespace mortar::cli
