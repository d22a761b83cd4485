#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mortar::cli {

/// Writes a result to standard output at once. Throws if it cannot, as on a full disk.
/// These four functions clear a progress bar first, and are safe to call from any thread.
void print(std::string_view text);
/// Standard error: the text as it is.
void print_note(std::string_view text);
/// Standard error: a line that starts "warning: " or "error: ".
void print_warning(std::string_view message);
void print_error(std::string_view message);

/// Whether standard error is a terminal that can redraw a line.
bool is_interactive();
/// The terminal's width in characters.
int terminal_width();
/// Replaces the terminal's last line, which the next print clears. Empty text clears it now.
void show_status(std::string_view line);

/// `text` with control characters escaped, so that a name from a file cannot steer the terminal.
std::string printable(std::string_view text);
/// "90.4 MB".
std::string format_bytes(std::uint64_t bytes);
/// "12.3 ms".
std::string format_seconds(double seconds);

using Table = std::vector<std::vector<std::string>>;
/// Indented rows in aligned columns, each cell made printable.
std::string format_table(const Table& rows);

/// Ctrl-C and a closed pipe then say what happened, and end the process by their signal.
void announce_ending_signals();

/// While one lives, Ctrl-C waits, so that no temporary file is left behind. A second does not.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  bool interrupted() const;

 private:
  void (*previous_)(int);
};

}  // namespace mortar::cli
