#include <fmt/core.h>

#include <algorithm>

#include "inputs.hpp"
#include "model_command.hpp"
#include "support/quantized_rounding.hpp"
#include "support/text.hpp"
#include "terminal.hpp"
#include "trial.hpp"

namespace mortar::cli {
namespace {

using detail::concat;

/// As --provider reads it.
std::string provider_text(const Provider& provider) {
  std::vector<std::string> options;
  if (!provider.library.empty()) options.push_back(concat("library=", provider.library));
  for (const auto& [key, value] : provider.options) options.push_back(concat(key, '=', value));
  return concat(provider.reported_name(), options.empty() ? "" : ":", detail::join(options, ","));
}

std::string threads_text(int threads) {
  return concat(threads, threads == 1 ? " thread" : " threads");
}

std::string describe(const Setting& setting) {
  return concat(provider_text(setting.provider), ", ", setting.precision,
                setting.precision.empty() ? "" : ", ", threads_text(setting.threads));
}

/// A string literal of C++ and of Python.
std::string literal(std::string_view text) {
  std::string line = Json(text).line();
  line.pop_back();
  return line;
}

std::string shell_word(std::string_view text) {
  if (text.find_first_of(" \t\n\"'\\$`!&|;<>()[]{}*?#~") == std::string_view::npos) {
    return std::string(text);
  }
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + '\'';
}

/// A setting, as each front end takes it.
struct Spelling {
  explicit Spelling(const Setting& setting) {
    const std::string provider = provider_text(setting.provider);
    const bool has_precision = setting.provider.reported_name() == "fast-cpu";
    const std::string& precision = setting.precision;
    flags =
        concat("--provider ", shell_word(provider),
               has_precision ? " --precision " + precision : "", " --threads ", setting.threads);
    python = concat("mortar.Session(model, providers=", literal(provider),
                    has_precision ? ", precision=" + literal(precision) : "",
                    ", threads=", setting.threads, ')');

    Provider whole = setting.provider;
    if (has_precision) whole.options["precision"] = precision;
    std::string typed = concat("mortar::Provider::parse(", literal(provider_text(whole)), ')');
    if (provider == "cpu") typed = "mortar::Cpu{}";
    if (provider == "fast-cpu") {
      typed = concat("mortar::FastCpu{.precision = mortar::Precision::", precision, '}');
    }
    cpp = concat("mortar::Session(model, {.providers = {", typed, "}, .threads = ", setting.threads,
                 "})");
  }

  std::string flags;
  std::string cpp;
  std::string python;
};

Json trial_json(const Trial& trial) {
  const auto text = [](const std::string& value) { return value.empty() ? Json() : Json(value); };
  const auto measured = [&](double value) { return trial.failure.empty() ? Json(value) : Json(); };
  return Json::object({{"provider", provider_text(trial.setting.provider)},
                       {"precision", text(trial.setting.precision)},
                       {"threads", trial.setting.threads},
                       {"seconds", measured(trial.seconds)},
                       {"speedup", measured(trial.speedup)},
                       {"error", measured(trial.error)},
                       {"memory_bytes", trial.memory_bytes ? Json(*trial.memory_bytes) : Json()},
                       {"passed", trial.passed()},
                       {"problem", text(trial.failure + trial.problem)}});
}

std::string trials_text(const std::vector<Trial>& trials, const Trial* best) {
  Table rows{{"provider", "precision", "threads", "time", "speed", "error", "memory", ""}};
  Table failures;
  for (const Trial& trial : trials) {
    const Setting& setting = trial.setting;
    if (!trial.failure.empty()) {
      failures.push_back(
          {describe(setting) + ':', trial.failure.substr(0, trial.failure.find('\n'))});
      continue;
    }
    const char* verdict = trial.passed() ? "" : "beyond the tolerance";
    rows.push_back({provider_text(setting.provider), setting.precision,
                    std::to_string(setting.threads), format_seconds(trial.seconds),
                    fmt::format("{:.2f}x", trial.speedup), fmt::format("{:.2g}", trial.error),
                    trial.memory_bytes ? format_bytes(*trial.memory_bytes) : "unknown",
                    &trial == best ? "fastest" : verdict});
  }
  return format_table(rows) + (failures.empty() ? "" : "\nNot run\n" + format_table(failures));
}

/// Whether only the spread of rounding in a quantized model may have cost fast-cpu its place.
bool lost_to_rounding(const std::filesystem::path& model, const std::vector<Trial>& trials) try {
  const auto lost = [](const Trial& trial) {
    return trial.setting.provider.reported_name() == "fast-cpu" &&
           trial.setting.precision == "exact" && !trial.problem.empty() &&
           trial.error <= detail::quantized_rounding;
  };
  return std::ranges::any_of(trials, lost) && detail::quantizes_its_tensors(inspect_model(model));
} catch (const Error&) {  // an .ort file
  return false;
}

class Tune final : public ModelCommand {
 public:
  void declare(Flags flags) override {
    flags.argument("MODEL", model_, "A path, a URL or hf://owner/repo[@revision]/file");
    flags.option("--tolerance", "X", tolerance_, 0.0, 1e9,
                 "The error allowed, over the output's largest magnitude");
    flags.option("--seconds", "S", seconds_, 0.0, 86400.0, "How long to measure each setting");
    flags.flag("--json", json_, "Print the result as JSON");
    input_flags_.declare(flags);
    flags = flags.group("What to try");
    flags.option("-p,--provider", "NAME[:key=value,...]", providers_,
                 "Only this provider; repeatable. The default is each that works here");
    flags.suggest("--provider", provider_names());
    flags.choice("--precision", precision_, precision_names(), "Only this precision of fast-cpu");
    flags.option("--threads", "N", threads_, 1, 1024, "Only this many threads");
    flags.option("--ops", "LIBRARY", operator_libraries_, "A library of custom operators");
    runtime_flags_.declare(flags);
    flags.examples(
        "  mortar tune model.onnx -i image=cat.npy -i image=dog.npy --tolerance 0.02\n"
        "  mortar tune model.onnx -i first.json -i second.json --threads 1");
  }

  int run() override {
    std::vector<Provider> providers;
    providers.reserve(providers_.size());
    for (const std::string& text : providers_) providers.push_back(parse_provider(text));
    const Runtime runtime = runtime_flags_.load();
    SessionOptions options{.runtime = runtime,
                           .providers = {Cpu()},
                           .threads = threads_ > 0 ? threads_ : available_cores()};
    for (const std::string& library : operator_libraries_) {
      options.operator_libraries.push_back(library_path(library));
    }
    const std::filesystem::path path = fetch_model();
    const Session stock(path, options);
    const std::vector<NamedValues> samples = gather_samples(stock);
    const TrialRunner runner(path, options, stock, samples);

    const std::vector<Setting> settings =
        settings_for(providers.empty() ? working_providers(runtime) : providers, options.threads);
    std::vector<Trial> trials;
    for (const Setting& setting : settings) {
      const std::string progress = printable(
          concat("trying ", trials.size() + 1, " of ", settings.size(), ": ", describe(setting)));
      is_interactive() ? show_status(progress) : print_note(progress + '\n');
      trials.push_back(runner.run(setting, tolerance_, seconds_));
    }

    const Trial* best = nullptr;
    for (const Trial& trial : trials) {
      if (trial.passed() && (best == nullptr || trial.speedup > best->speedup)) best = &trial;
    }
    print(json_ ? as_json(trials, best, samples.size(), options.threads).line()
                : as_text(trials, best, samples.size(), options.threads));
    if (lost_to_rounding(path, trials)) {
      print_warning(fmt::format(
          "rounding spreads in a quantized model, so two right runs differ; --tolerance {:g} "
          "allows for that",
          detail::quantized_rounding));
    }
    if (best == nullptr) print_error(why_none(trials));
    return best == nullptr ? 1 : 0;
  }

 private:
  std::vector<NamedValues> gather_samples(const Session& session) {
    std::vector<NamedValues> samples;
    for (const NamedValues& given : input_flags_.load_samples(session)) {
      for (NamedValues& sample : input_flags_.complete(session, given)) {
        for (const auto& [name, value] : sample) {
          if (given.find(name) == nullptr && std::ranges::count(made_up_, name) == 0) {
            made_up_.push_back(name);
          }
        }
        samples.push_back(std::move(sample));
      }
    }
    if (!made_up_.empty()) {
      print_warning(concat("the error means little with random inputs; give real samples of ",
                           detail::join(made_up_, ", "), " with -i"));
    }
    return samples;
  }

  static std::vector<Provider> working_providers(const Runtime& runtime) {
    std::vector<std::string> names = provider_names();
    std::erase(names, "auto");  // it is one of the others
    if (runtime.supports(Feature::provider_devices)) {
      for (const ProviderDevice& device : runtime.devices()) {
        const std::string name = Provider{device.provider}.reported_name();
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
    }
    std::vector<Provider> providers;
    for (const std::string& name : names) {
      // If fast-cpu cannot be used, its trials say why.
      const Provider provider{name};
      if (provider.is_cpu() || runtime.probe(provider).registers) providers.push_back(provider);
    }
    return providers;
  }

  std::vector<Setting> settings_for(const std::vector<Provider>& providers, int most) const {
    std::vector<Setting> settings;
    for (Provider provider : providers) {
      const std::string name = provider.reported_name();
      std::vector<std::string> precisions{name == "cpu" ? "exact" : ""};
      if (name == "fast-cpu") {
        const auto own = provider.options.extract("precision");
        const std::string only = precision_.empty() && own ? own.mapped() : precision_;
        precisions = only.empty() ? precision_names() : std::vector{only};
      }
      // An accelerator's speed hardly depends on the threads.
      const int least = threads_ == 0 && provider.is_cpu() ? 1 : most;
      for (const std::string& precision : precisions) {
        for (int threads = least; threads < 2 * most; threads *= 2) {
          settings.push_back({provider, precision, std::min(threads, most)});
        }
      }
    }
    return settings;
  }

  std::string why_none(const std::vector<Trial>& trials) const {
    const auto ran = std::ranges::find(trials, std::string(), &Trial::failure);
    if (ran == trials.end()) return "no setting runs: " + trials.front().failure;
    const bool stock_differs = ran->setting.provider.reported_name() == "cpu";
    return fmt::format(
        "no setting is within the tolerance of {:g}: {}{}", tolerance_, ran->problem,
        stock_differs ? "\nEven stock differs, so the model may draw random numbers." : "");
  }

  Json as_json(const std::vector<Trial>& trials, const Trial* best, std::size_t samples,
               int stock_threads) const {
    Json tried = Json::array();
    for (const Trial& trial : trials) tried.add(trial_json(trial));
    Json chosen;
    if (best != nullptr) {
      const Spelling spelling(best->setting);
      chosen = trial_json(*best);
      chosen.add("flags", spelling.flags);
      chosen.add("cpp", spelling.cpp);
      chosen.add("python", spelling.python);
    }
    return Json::object({{"model", model_},
                         {"tolerance", tolerance_},
                         {"samples", samples},
                         {"random_inputs", !made_up_.empty()},
                         {"stock_threads", stock_threads},
                         {"tried", tried},
                         {"best", chosen}});
  }

  std::string as_text(const std::vector<Trial>& trials, const Trial* best, std::size_t samples,
                      int stock_threads) const {
    std::string text =
        concat(printable(model_), " on ", samples, samples == 1 ? " sample" : " samples",
               ", against the stock CPU provider with ", threads_text(stock_threads), '\n',
               trials_text(trials, best));
    if (best == nullptr) return text;
    const Spelling spelling(best->setting);
    text += fmt::format("\nThe fastest within {:g} is {}: {:.2f}x, with an error of {:.2g}\n",
                        tolerance_, printable(describe(best->setting)), best->speedup, best->error);
    return text +
           format_table(
               {{"flags", spelling.flags}, {"C++", spelling.cpp}, {"Python", spelling.python}});
  }

  InputFlags input_flags_;
  RuntimeFlags runtime_flags_;
  std::vector<std::string> providers_;
  std::vector<std::string> operator_libraries_;
  std::vector<std::string> made_up_;
  std::string precision_;
  double tolerance_ = Verification().tolerance;
  double seconds_ = 1;
  int threads_ = 0;
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<Tune>(); }

}  // namespace mortar::cli
