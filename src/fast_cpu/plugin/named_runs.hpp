#pragma once

#include <algorithm>
#include <atomic>
#include <list>
#include <string>
#include <string_view>
#include <thread>

#include "support/brief_lock.hpp"

namespace mortar::fast_cpu {

/// One session's runs in progress that were given a name, by which they can be stopped.
class NamedRuns {
 public:
  /// Returns the stop flag of the run that this thread begins. It lasts until `end`.
  const std::atomic<bool>* begin(std::string_view name) {
    const detail::BriefLock lock(this);
    return &runs_.emplace_front(name).stopped;
  }

  void end() {
    const detail::BriefLock lock(this);
    const auto own = std::ranges::find(runs_, std::this_thread::get_id(), &Entry::thread);
    if (own != runs_.end()) runs_.erase(own);
  }

  /// A name that no run has is ignored, since its run may just have ended.
  void stop(std::string_view name) {
    const detail::BriefLock lock(this);
    for (Entry& run : runs_) {
      if (run.name == name) run.stopped = true;
    }
  }

 private:
  struct Entry {
    explicit Entry(std::string_view given) : name(given) {}

    std::string name;
    std::thread::id thread = std::this_thread::get_id();
    std::atomic<bool> stopped = false;
  };

  std::list<Entry> runs_;
};

}  // namespace mortar::fast_cpu
