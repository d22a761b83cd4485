#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include <mortar/hub.hpp>

namespace mortar::cli {

/// A bar on standard error, with the rate and the time left. It draws only on a terminal, and
/// leaves nothing behind. Update it from one thread at a time.
class ProgressBar {
 public:
  /// `unit` names what is counted, such as "pages"; empty means bytes.
  explicit ProgressBar(std::string label, std::string unit = {});
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// A `total` of 0 means that it is unknown.
  void update(std::uint64_t done, std::uint64_t total);

 private:
  using Clock = std::chrono::steady_clock;

  std::string amount(std::uint64_t count) const;

  std::string label_;
  std::string unit_;
  bool visible_;
  bool drawn_ = false;
  std::uint64_t first_count_ = 0;
  Clock::time_point first_drawn_;
  Clock::time_point last_drawn_;
};

/// Options for hub::fetch that show each download: a bar on a terminal, and else one line a file.
hub::FetchOptions download_options();

}  // namespace mortar::cli
