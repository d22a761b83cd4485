#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

namespace mortar::detail {

/// Mortar's own threads start when first needed, and end when idle for this long.
constexpr std::chrono::seconds idle_lifetime{2};

/// Queues a task that does not throw. When the process exits, tasks that have begun are asked to
/// stop through the token and waited for, and the rest are dropped.
void run_in_background(std::function<void(std::stop_token)> task);

}  // namespace mortar::detail
