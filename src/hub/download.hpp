#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "hub/http.hpp"

namespace mortar::hub {

struct Download {
  Url url;
  std::string name;  ///< For progress reports.
  std::filesystem::path destination;
  std::filesystem::path lock;
  std::string hash;  ///< A SHA-256 or a Git blob hash; empty if neither is known.
  std::optional<std::uint64_t> size;
  /// Throws if the finished file must not enter the cache.
  std::function<void(const std::filesystem::path&)> accept;
};

/// Makes the destination exist. It appears only when whole and checked; until then the bytes are
/// in "<destination>.incomplete", from which a later call resumes.
void download(HttpClient& client, const Download& job);

}  // namespace mortar::hub
