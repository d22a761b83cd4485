#pragma once

#include <string>

namespace mortar::accelerate {

/// Tells `mortar exec`, if the program runs under it.
void record(const std::string& subject, const std::string& outcome);

/// A line on standard error, unless this process has had the same one.
void warn_once(const std::string& message);

}  // namespace mortar::accelerate
