#pragma once

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "syntax.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace mortar::cli {

/// Declares a command's arguments. It keeps CLI11's header, which is slow to compile, to one file.
/// `names` reads "-i,--input"; `value` is the placeholder shown in the help. A variable's initial
/// value is its default.
class Flags {
 public:
  using Suggestions = std::map<const CLI::Option*, std::vector<std::string>>;

  Flags(CLI::App& app, Suggestions& suggestions) : app_(&app), suggestions_(&suggestions) {}

  /// Flags declared through the result are listed under this heading.
  Flags group(const std::string& heading) const;
  /// Text for the end of the help.
  void examples(const std::string& text);

  void argument(const std::string& name, std::string& target, const std::string& help);
  void arguments(const std::string& name, std::vector<std::string>& target,
                 const std::string& help);
  void flag(const std::string& names, bool& target, const std::string& help);
  void option(const std::string& names, const std::string& value, std::string& target,
              const std::string& help);
  /// May be given several times.
  void option(const std::string& names, const std::string& value, std::vector<std::string>& target,
              const std::string& help);
  void option(const std::string& names, const std::string& value, int& target, int least, int most,
              const std::string& help);
  void option(const std::string& names, const std::string& value, double& target, double least,
              double most, const std::string& help);
  void choice(const std::string& names, std::string& target,
              const std::vector<std::string>& allowed, const std::string& help);
  /// Values for a shell to offer, for a flag or an argument that is declared already.
  void suggest(const std::string& name, std::vector<std::string> words);

  /// All that has been declared, by any command.
  ProgramSyntax program_syntax() const;

 private:
  CLI::App* app_;
  Suggestions* suggestions_;
  std::string heading_ = "Options";
};

/// Thrown for a command line that makes no sense; the exit code is 2.
class Misuse : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Flags flags) = 0;
  /// Returns the exit code. An exception is printed, and gives 1.
  virtual int run() = 0;
};

std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> tune_command();
std::unique_ptr<Command> explain_command();
std::unique_ptr<Command> doctor_command();
std::unique_ptr<Command> fetch_command();
std::unique_ptr<Command> ocr_command();
std::unique_ptr<Command> completions_command();

}  // namespace mortar::cli
