#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace mortar::detail {

struct ProgramResult {
  bool succeeded = false;
  std::string output;
  std::string errors;
};

/// Runs a program from the PATH, without a shell. Throws `not_found` if there is no such program,
/// and stops it with `timed_out` or `limit_exceeded` if it passes a limit.
ProgramResult run_program(std::vector<std::string> command, std::string_view input,
                          std::chrono::seconds time_limit, std::size_t output_limit);

}  // namespace mortar::detail
