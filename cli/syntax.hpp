#pragma once

#include <string>
#include <vector>

namespace mortar::cli {

/// A flag or an argument, as the parser has it.
struct Parameter {
  /// "-p" and "--provider". An argument has none.
  std::vector<std::string> names;
  /// The placeholder of its value in the help. Empty if it takes none.
  std::string value;
  std::string help;
  /// Values to offer.
  std::vector<std::string> words;
  bool repeats = false;
};

struct CommandSyntax {
  std::string name;
  std::string summary;
  std::vector<Parameter> flags;
  /// No command has two. Its `value` is empty if there is none.
  Parameter argument;
};

struct ProgramSyntax {
  std::vector<Parameter> flags;
  std::vector<CommandSyntax> commands;
};

}  // namespace mortar::cli
