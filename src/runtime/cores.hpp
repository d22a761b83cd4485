#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace mortar::detail {

// `root` is "/" except in tests.

/// The tightest CPU quota of this process's cgroup and its parents (v1 or v2), rounded up.
std::optional<int> cgroup_cpu_quota(const std::filesystem::path& root);

/// How many physical cores these logical processors belong to.
int count_physical_cores(const std::vector<int>& processors, const std::filesystem::path& root);

}  // namespace mortar::detail
