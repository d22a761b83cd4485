#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "hub/http.hpp"

namespace mortar::hub {

/// One file of a Hugging Face repository.
struct HubFile {
  /// Reads "hf://[datasets/]owner/repo[@revision]/file".
  static HubFile parse(std::string_view source);

  bool in_dataset = false;
  std::string owner;
  std::string repository;
  std::string revision = "main";
  std::string path;
};

/// Given a file that has arrived, the names of those that must come with it, beside it.
using Companions = std::function<std::vector<std::string>(const std::filesystem::path&)>;

/// The file's place in Hugging Face's cache, downloaded if need be with its companions, all from
/// one commit.
std::filesystem::path fetch_from_hub(HttpClient& client, const HubFile& file,
                                     const Companions& companions);

}  // namespace mortar::hub
