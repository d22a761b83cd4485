#pragma once

#include <span>

#include "command.hpp"

namespace mortar::cli {

/// A command whose last arguments are another program's, and so must not be parsed.
class Launcher : public Command {
 public:
  /// Keeps the program and its arguments, and returns how many arguments the parser may see.
  virtual int keep_program(std::span<const char* const> arguments) = 0;
};

std::unique_ptr<Command> exec_command();

}  // namespace mortar::cli
