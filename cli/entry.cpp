#include "entry.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <map>

#include "command.hpp"
#include "exec.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

struct Listing {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
};

constexpr Listing listings[] = {
    {"inspect", "Show a model's inputs, outputs, metadata and operators", inspect_command},
    {"run", "Run a model on files or on made-up inputs", run_command},
    {"bench", "Measure load time, latency, throughput and memory", bench_command},
    {"compare", "Check a provider's results and speed against the stock CPU", compare_command},
    {"tune", "Find the fastest setting whose error is within a tolerance", tune_command},
    {"explain", "Show what fast-cpu takes of a model, and why it leaves the rest", explain_command},
    {"doctor", "List runtimes, providers and devices, and what is wrong", doctor_command},
    {"fetch", "Download a file into the cache and print its path", fetch_command},
#ifdef MORTAR_HAS_EXEC
    {"exec", "Run any ONNX Runtime program with fast-cpu", exec_command},
#endif
#ifdef MORTAR_HAS_OCR
    {"ocr", "Read the text in images and PDFs", ocr_command},
#endif
    {"completions", "Print a shell's completion script", completions_command},
};

constexpr const char* overview =
    "A MODEL is a path, a URL or hf://owner/repo[@revision]/file.\n"
    "\"mortar COMMAND --help\" describes a command.\n\n"
    "Environment: ORT_DYLIB_PATH, MORTAR_LOG, MORTAR_CACHE, NO_COLOR and Hugging Face's HF_*.";

template <class Number>
CLI::Validator within(Number least, Number most) {
  const auto check = [=](const std::string& text) {
    Number value{};
    const bool fits = CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
    return fits ? std::string()
                : "expected a number from " + CLI::detail::to_string(least) + " to " +
                      CLI::detail::to_string(most) + ", got \"" + text + '"';
  };
  return {check, ""};
}

std::string why_no_command(const std::string& name) {
  if (name == "ocr") return "this mortar was built without OCR (MORTAR_BUILD_OCR)";
  if (name != "exec") return "there is no command \"" + name + '"';
#if defined(__linux__)
  return "this mortar was built without \"exec\" (MORTAR_BUILD_ACCELERATE)";
#else
  return "\"exec\" works only on Linux, since it needs LD_PRELOAD; here a program must register "
         "fast-cpu with ONNX Runtime itself";
#endif
}

int report_misuse(const CLI::App& app, const std::string& problem) {
  const auto chosen = app.get_subcommands();
  const std::string command = chosen.empty() ? "" : chosen.front()->get_name() + ' ';
  print_error(problem + "\n(see \"mortar " + command + "--help\")");
  return 2;
}

CommandSyntax syntax_of(const CLI::App& app, const Flags::Suggestions& suggestions) {
  CommandSyntax syntax{app.get_name(), app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    Parameter parameter{.help = option->get_description(),
                        .repeats = option->get_expected_max() > 1};
    if (suggestions.contains(option)) parameter.words = suggestions.at(option);
    if (option->get_positional()) {
      parameter.value = option->get_name();
      syntax.argument = parameter;
      continue;
    }
    for (const std::string& name : option->get_snames()) parameter.names.push_back('-' + name);
    for (const std::string& name : option->get_lnames()) parameter.names.push_back("--" + name);
    if (option->get_expected_min() > 0) parameter.value = option->get_type_name();
    syntax.flags.push_back(parameter);
  }
  return syntax;
}

int parse_and_run(int argc, const char* const* argv) {
  CLI::App app("Inspect, run and measure ONNX models, and read text with them.", "mortar");
  app.set_version_flag("--version", "mortar " MORTAR_VERSION_TEXT, "Print the version and exit");
  app.require_subcommand(0, 1);
  app.allow_windows_style_options(false);  // "/models/a.onnx" is a path on Windows too
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("REQUIRED", "");
  app.get_formatter()->label("Positionals", "Arguments");

  std::map<const CLI::App*, std::unique_ptr<Command>> commands;
  Flags::Suggestions suggestions;
  for (const Listing& listing : listings) {
    CLI::App* parser = app.add_subcommand(listing.name, listing.summary)->group("Commands");
    (commands[parser] = listing.make())->declare(Flags(*parser, suggestions));
    auto* launcher = dynamic_cast<Launcher*>(commands[parser].get());
    if (launcher != nullptr && argc > 1 && argv[1] == parser->get_name())
      argc = launcher->keep_program(std::span(argv, argc));
  }
  app.footer(overview);

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) {
      print_note(app.help());
      return 2;
    }
    return commands.at(app.get_subcommands().front())->run();
  } catch (const CLI::CallForVersion& version) {
    print(std::string(version.what()) + '\n');
  } catch (const CLI::Success&) {
    print(app.help());
  } catch (const CLI::ParseError& error) {
    const bool unknown = app.get_subcommands().empty() && argc > 1 && argv[1][0] != '-';
    return report_misuse(app, unknown ? why_no_command(argv[1]) : error.what());
  } catch (const Misuse& error) {
    return report_misuse(app, error.what());
  }
  return 0;
}

}  // namespace

Flags Flags::group(const std::string& heading) const {
  Flags flags = *this;
  flags.heading_ = heading;
  return flags;
}

void Flags::examples(const std::string& text) { app_->footer("Examples:\n" + text); }

void Flags::argument(const std::string& name, std::string& target, const std::string& help) {
  app_->add_option(name, target, help)->required()->type_name("");
}

void Flags::arguments(const std::string& name, std::vector<std::string>& target,
                      const std::string& help) {
  const auto store = [&target](const CLI::results_t& values) {
    target = values;
    return true;
  };
  app_->add_option(name, store, help)->required()->expected(1, -1)->allow_extra_args();
}

void Flags::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag(names, target, help)->group(heading_);
}

void Flags::option(const std::string& names, const std::string& value, std::string& target,
                   const std::string& help) {
  app_->add_option(names, target, help)->type_name(value)->default_str(target)->group(heading_);
}

void Flags::option(const std::string& names, const std::string& value,
                   std::vector<std::string>& target, const std::string& help) {
  // One value at a time, or the flag would swallow the arguments after it.
  app_->add_option(names, target, help)->type_name(value)->allow_extra_args(false)->group(heading_);
}

void Flags::option(const std::string& names, const std::string& value, int& target, int least,
                   int most, const std::string& help) {
  CLI::Option* option = app_->add_option(names, target, help);
  option->type_name(value)->check(within(least, most))->group(heading_);
  if (target != 0) option->capture_default_str();
}

void Flags::option(const std::string& names, const std::string& value, double& target, double least,
                   double most, const std::string& help) {
  CLI::Option* option = app_->add_option(names, target, help);
  option->type_name(value)->check(within(least, most))->group(heading_);
  if (target > 0) option->capture_default_str();
}

void Flags::choice(const std::string& names, std::string& target,
                   const std::vector<std::string>& allowed, const std::string& help) {
  const std::string listed = CLI::detail::join(allowed, "|");
  const auto check = [=](const std::string& text) {
    const bool known = std::ranges::find(allowed, text) != allowed.end();
    return known ? std::string() : "expected " + listed + ", got \"" + text + '"';
  };
  CLI::Option* option = app_->add_option(names, target, help);
  option->type_name(listed)->check(check)->default_str(target)->group(heading_);
  (*suggestions_)[option] = allowed;
}

void Flags::suggest(const std::string& name, std::vector<std::string> words) {
  (*suggestions_)[app_->get_option(name)] = std::move(words);
}

ProgramSyntax Flags::program_syntax() const {
  const CLI::App& program = *app_->get_parent();
  ProgramSyntax syntax{syntax_of(program, *suggestions_).flags};
  for (const CLI::App* command : program.get_subcommands({})) {
    syntax.commands.push_back(syntax_of(*command, *suggestions_));
  }
  return syntax;
}

int run(int argc, const char* const* argv) noexcept {
  // The program that exec starts must find each signal as this one did, ignored or not.
  if (argc < 2 || argv[1] != std::string_view("exec")) announce_ending_signals();
  try {
    return parse_and_run(argc, argv);
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return 1;
}

}  // namespace mortar::cli
