#pragma once

#include "session.hpp"

#include <mortar/loop.hpp>

namespace mortar::python {

/// A run that Ctrl-C stops has not moved the state on, so it may start again.
inline Outputs run_loop(Loop& loop, const Feed& feed, RunOptions& options) {
  return unlocked_result(options.stop, [&] { return loop.run(feed.inputs(), options); });
}

inline std::unique_ptr<Loop> copy_loop(const Loop& loop) {
  return unlocked_result([&] { return std::make_unique<Loop>(loop); });
}

}  // namespace mortar::python
