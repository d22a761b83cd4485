#include "terminal.hpp"

#include <fmt/core.h>
#if defined(_WIN32)
#include <io.h>
#else
#include <sys/ioctl.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <system_error>

#include "support/files.hpp"
#include "support/text.hpp"
#include "support/windows.hpp"

namespace mortar::cli {
namespace {

using detail::environment_variable;

std::mutex output_mutex;
std::size_t status_width = 0;
volatile std::sig_atomic_t interrupt_pending = 0;

#if defined(_WIN32)
/// Null if the stream goes elsewhere. isatty() would also take NUL for a console.
HANDLE console_of(std::FILE* stream) {
  const auto handle = reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
  DWORD mode = 0;
  return GetConsoleMode(handle, &mode) ? handle : nullptr;
}

bool is_terminal() { return console_of(stderr) != nullptr; }

bool shows_colour() {
  DWORD mode = 0;
  return GetConsoleMode(console_of(stderr), &mode) &&
         SetConsoleMode(console_of(stderr), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}
#else
bool is_terminal() { return isatty(STDERR_FILENO) != 0; }
bool shows_colour() { return true; }
#endif

bool write(std::FILE* stream, std::string_view text) {
#if defined(_WIN32)
  // A console would read bytes in its own code page. Files and pipes get UTF-8.
  if (const HANDLE console = console_of(stream)) {
    const std::wstring wide = detail::widen(text);
    return WriteConsoleW(console, wide.data(), static_cast<DWORD>(wide.size()), nullptr, nullptr);
  }
#endif
  const bool whole =
      text.empty() || std::fwrite(text.data(), 1, text.size(), stream) == text.size();
  return whole && std::fflush(stream) == 0;
}

/// In characters, not UTF-8 bytes.
std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

#if defined(SIGPIPE)
void announce_and_end(int signal) {
  constexpr std::string_view interrupt = "\ninterrupted\n";
  constexpr std::string_view closed = "stopped: the pipe for the output was closed\n";
  const std::string_view text = signal == SIGINT ? interrupt : closed;
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, text.data(), text.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}
#endif

void defer_interrupt(int /*signal*/) {
  interrupt_pending = 1;
  std::signal(SIGINT, SIG_DFL);
}

void clear_status() {
  if (status_width > 0) write(stderr, '\r' + std::string(status_width, ' ') + '\r');
  status_width = 0;
}

void print_labelled(std::string_view label, int colour, std::string_view message) {
  const bool coloured =
      is_interactive() && environment_variable("NO_COLOR").empty() && shows_colour();
  std::string text =
      coloured ? fmt::format("\033[1;{}m{}\033[0m", colour, label) : std::string(label);
  for (const char letter : message) {
    text += letter == '\n' ? '\n' + std::string(label.size(), ' ') : printable({&letter, 1});
  }
  print_note(text + '\n');
}

}  // namespace

void print(std::string_view text) {
  const std::lock_guard lock(output_mutex);
  clear_status();
  if (!write(stdout, text)) {
    detail::fail(ErrorCode::io,
                 "cannot write to standard output: ", std::generic_category().message(errno));
  }
}

void print_note(std::string_view text) {
  const std::lock_guard lock(output_mutex);
  clear_status();
  write(stderr, text);
}

void print_warning(std::string_view message) { print_labelled("warning: ", 33, message); }

void print_error(std::string_view message) { print_labelled("error: ", 31, message); }

bool is_interactive() { return is_terminal() && environment_variable("TERM") != "dumb"; }

int terminal_width() {
#if defined(_WIN32)
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleScreenBufferInfo(console_of(stderr), &screen)) return screen.dwSize.X;
#else
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
#endif
  return 80;
}

void show_status(std::string_view line) {
  const std::lock_guard lock(output_mutex);
  if (line.empty()) return clear_status();
  const std::size_t width = width_of(line);
  status_width = std::max(status_width, width);
  write(stderr, fmt::format("\r{}{}", line, std::string(status_width - width, ' ')));
}

std::string printable(std::string_view text) {
  std::string result;
  for (const unsigned char byte : text) {
    if (byte == '\n') {
      result += "\\n";
    } else if (byte < ' ' || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += static_cast<char>(byte);
    }
  }
  return result;
}

std::string format_bytes(std::uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size >= 1e9) return fmt::format("{:.2f} GB", size / 1e9);
  if (size >= 1e6) return fmt::format("{:.1f} MB", size / 1e6);
  if (size >= 1e3) return fmt::format("{:.1f} kB", size / 1e3);
  return fmt::format("{} B", bytes);
}

std::string format_seconds(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.1f} us", seconds * 1e6);
}

std::string format_table(const Table& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A row's last cell may run on without widening its column.
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(printable(row[column])));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      text += "  " + cell;
      if (column + 1 < row.size()) text.append(widths[column] - width_of(cell), ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

void announce_ending_signals() {
#if defined(SIGPIPE)
  // A host such as Python ignores SIGPIPE. A shell ignores SIGINT for a background job on purpose.
  std::signal(SIGPIPE, announce_and_end);
  if (std::signal(SIGINT, announce_and_end) == SIG_IGN) std::signal(SIGINT, SIG_IGN);
#endif
}

InterruptGuard::InterruptGuard() : previous_(std::signal(SIGINT, defer_interrupt)) {}

InterruptGuard::~InterruptGuard() {
  std::signal(SIGINT, previous_);
  if (interrupted()) {
    interrupt_pending = 0;
    std::raise(SIGINT);
  }
}

bool InterruptGuard::interrupted() const { return interrupt_pending != 0; }

}  // namespace mortar::cli
