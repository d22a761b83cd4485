#include "progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "support/files.hpp"
#include "terminal.hpp"

namespace mortar::cli {

using namespace std::chrono_literals;

ProgressBar::ProgressBar(std::string label, std::string unit)
    : label_(std::move(label)), unit_(std::move(unit)), visible_(is_interactive()) {}

ProgressBar::~ProgressBar() {
  if (drawn_) show_status("");
}

std::string ProgressBar::amount(std::uint64_t count) const {
  return unit_.empty() ? format_bytes(count) : std::to_string(count);
}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  if (!visible_) return;
  const Clock::time_point now = Clock::now();
  if (drawn_ && now - last_drawn_ < 100ms) return;
  if (!drawn_ || done < first_count_) {
    first_drawn_ = now;
    first_count_ = done;
  }
  drawn_ = true;
  last_drawn_ = now;

  std::string figures = amount(done);
  if (total > 0) figures += " / " + amount(total);
  if (!unit_.empty()) figures += ' ' + unit_;
  if (done > first_count_) {
    const double rate = static_cast<double>(done - first_count_) /
                        std::chrono::duration<double>(now - first_drawn_).count();
    figures += unit_.empty() ? fmt::format("  {}/s", format_bytes(static_cast<std::uint64_t>(rate)))
                             : fmt::format("  {:.1f}/s", rate);
    if (total > done) {
      const auto left = static_cast<long long>(static_cast<double>(total - done) / rate);
      figures += fmt::format("  {}:{:02} left", left / 60, left % 60);
    }
  }

  std::string bar;
  if (total > 0) {
    constexpr std::size_t cells = 16;
    bar = fmt::format("[{:<{}}] ", std::string(cells * std::min(done, total) / total, '#'), cells);
  }
  // A line that wraps could not be redrawn, so the label gives way first.
  const int width = terminal_width() - 1;
  const int room = std::max(0, width - static_cast<int>(bar.size() + figures.size()) - 1);
  const std::string line = fmt::format("{:.{}} {}{}", printable(label_), room, bar, figures);
  show_status(room > 0 ? line : line.substr(0, width));
}

hub::FetchOptions download_options() {
  hub::FetchOptions options{.on_wait = [](std::string_view reason) {
    print_warning(printable(reason) + "\n(waiting, to try again)");
  }};
  if (detail::environment_flag("HF_HUB_DISABLE_PROGRESS_BARS")) return options;
  const auto bar = std::make_shared<std::optional<ProgressBar>>();
  options.on_progress = [bar](const hub::Progress& progress) {
    if (progress.finished) {
      bar->reset();
      print_note(fmt::format("downloaded {} ({})\n", printable(progress.name),
                             format_bytes(progress.received)));
      return;
    }
    if (!*bar) bar->emplace(progress.name);
    (*bar)->update(progress.received, progress.total);
  };
  return options;
}

}  // namespace mortar::cli
