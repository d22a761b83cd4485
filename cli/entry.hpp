#pragma once

namespace mortar::cli {

/// The whole `mortar` command. The arguments are UTF-8, with the program's name first.
/// Returns the exit code: 0 for success, 1 for failure and 2 for misuse.
int run(int argc, const char* const* argv) noexcept;

}  // namespace mortar::cli
