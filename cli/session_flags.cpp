#include "session_flags.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "support/precisions.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {

using detail::concat;
using detail::from_utf8;

namespace {

constexpr const char* heading = "Where it runs";

void set_precision(SessionOptions& options, const std::string& precision) {
  std::vector<Provider>& providers = options.providers;
  if (providers.empty() && precision != "exact") providers.push_back(FastCpu());
  const auto fast_cpu = std::ranges::find(providers, "fast-cpu", &Provider::reported_name);
  if (fast_cpu != providers.end()) {
    fast_cpu->options["precision"] = precision;
  } else if (precision == "exact") {  // which needs no fast-cpu, but overrides the environment
    options.config["ep.mortarfastcpu.precision"] = precision;
  } else {
    throw Misuse("--precision is an option of fast-cpu, which is not among the providers");
  }
}

/// The stages as --json spells them, which stays fixed whatever the messages say.
const char* stage_name(Fallback::Stage stage) {
  switch (stage) {
    case Fallback::Stage::unsupported_here: return "unsupported_here";
    case Fallback::Stage::not_in_build: return "not_in_build";
    case Fallback::Stage::registration: return "registration";
    case Fallback::Stage::model_load: return "model_load";
    case Fallback::Stage::verification: break;
  }
  return "verification";
}

}  // namespace

void RuntimeFlags::declare(Flags flags) {
  flags = flags.group(heading);
  flags.option("--runtime", "PATH", path, "The ONNX Runtime library, or its folder");
  flags.option("--plugin", "LIBRARY", plugins, "A plug-in library of providers");
}

Runtime RuntimeFlags::load() const {
  const Runtime runtime = path.empty() ? Runtime::load() : Runtime::load(library_path(path));
  for (const std::string& plugin : plugins) runtime.register_plugin(library_path(plugin));
  return runtime;
}

void SessionFlags::declare(Flags flags) {
  flags = flags.group(heading);
  flags.option("-p,--provider", "NAME[:key=value,...]", providers_,
               "An execution provider, such as cuda:device_id=1; repeat by priority.\n"
               "The default is fast-cpu; cpu is the stock one. See \"mortar doctor\"");
  flags.suggest("--provider", provider_names());
  flags.choice("--precision", precision_, precision_names(),
               "The arithmetic of fast-cpu; the default is exact. See \"mortar tune\"");
  flags.flag("--fallback", fallback_, "Skip a provider that fails, with a warning");
  flags.flag("--strict", strict_, "Refuse to run any node on the CPU");
  flags.flag("--verify", verify_, "Check the providers against the stock CPU at load");
  flags.option("--threads", "N", threads_, 1, 1024, "Threads to use; the default is one a core");
  flags.option("--ops", "LIBRARY", operator_libraries_, "A library of custom operators");
  runtime_.declare(flags);
}

SessionOptions SessionFlags::options() const {
  SessionOptions options{.fallback = fallback_, .threads = threads_, .strict = strict_};
  for (const std::string& text : providers_) options.providers.push_back(parse_provider(text));
  for (const std::string& library : operator_libraries_) {
    options.operator_libraries.push_back(library_path(library));
  }
  if (!precision_.empty()) set_precision(options, precision_);
  if (verify_) options.verify = Verification();
  options.runtime = runtime_.load();
  return options;
}

std::vector<std::string> precision_names() {
  return {detail::precision_names.begin(), detail::precision_names.end()};
}

std::filesystem::path library_path(const std::string& text) {
  const std::filesystem::path path = from_utf8(text);
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? std::filesystem::absolute(path) : path;
}

Provider parse_provider(const std::string& text) {
  try {
    return Provider::parse(text);
  } catch (const Error& error) {
    throw Misuse(concat("--provider: ", error.what()));
  }
}

void warn_of_shortfalls(const Report& report, const std::string& subject) {
  static std::mutex mutex;
  static std::set<std::string> warned;
  const std::lock_guard lock(mutex);
  for (const Fallback& fallback : report.fallbacks) {
    if (!warned.insert(fallback.provider).second) continue;
    print_warning(concat(fallback, "\nrunning on ", describe_providers(report), " instead"));
  }
  if (report.precision && !report.precision->why_exact.empty()) {
    const std::string warning = concat("the ", subject, " runs ", to_string(*report.precision));
    if (warned.insert(warning).second) print_warning(warning);
  }
}

std::string describe_providers(const Report& report) {
  std::vector<std::string> parts;
  parts.reserve(report.providers.size());
  for (const auto& [name, nodes] : report.providers) {
    parts.push_back(nodes ? concat(name, " (", *nodes, *nodes == 1 ? " node)" : " nodes)") : name);
  }
  return detail::join(parts, ", ") +
         (report.precision ? " (" + to_string(*report.precision) + ")" : "");
}

Json to_json(const Report& report) {
  Json precision;
  if (const auto& use = report.precision) {
    precision = Json::object({{"requested", use->requested},
                              {"bf16", use->bf16},
                              {"int8", use->int8},
                              {"why_exact", text_or_null(use->why_exact)}});
  }
  Json providers = Json::array();
  for (const auto& [name, nodes] : report.providers) {
    providers.add(Json::object({{"name", name}, {"nodes", nodes ? Json(*nodes) : Json()}}));
  }
  Json fallbacks = Json::array();
  for (const Fallback& fallback : report.fallbacks) {
    fallbacks.add(Json::object({{"provider", fallback.provider},
                                {"stage", stage_name(fallback.stage)},
                                {"reason", fallback.reason}}));
  }
  return Json::object(
      {{"runtime", report.runtime},
       {"providers", providers},
       {"fallbacks", fallbacks},
       {"precision", precision},
       {"why_not_fast_cpu", text_or_null(report.why_not_fast_cpu)},
       {"verified_error", report.verified_error ? Json(*report.verified_error) : Json()}});
}

}  // namespace mortar::cli
