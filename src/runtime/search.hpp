#pragma once

#include <filesystem>
#include <vector>

#include "runtime/environment.hpp"

namespace mortar::detail {

/// Opens the first usable runtime at `path`, or in the usual places if that is empty. Throws
/// with each place tried and why it failed.
RuntimeIdentity find_runtime(const std::filesystem::path& path);

/// Tries all of the usual places.
std::vector<RuntimeCandidate> survey_runtimes();

}  // namespace mortar::detail
