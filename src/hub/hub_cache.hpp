#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "hub/http.hpp"
#include "hub/source.hpp"

namespace mortar::hub {

/// Given a file that has arrived, the names of those that must come with it, beside it.
using Companions = std::function<std::vector<std::string>(const std::filesystem::path&)>;

/// The file's place in Hugging Face's cache, downloaded if need be with its companions, all from
/// one commit.
std::filesystem::path fetch_from_hub(HttpClient& client, const HubFile& file,
                                     const Companions& companions);

}  // namespace mortar::hub
