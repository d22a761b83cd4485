#pragma once

#include <filesystem>
#include <string>
#include <string_view>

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

/// The file's place in Hugging Face's cache, downloaded if need be. Afterwards `file.revision` is
/// the commit, so that its companions can be taken from the same one.
std::filesystem::path fetch_from_hub(HttpClient& client, HubFile& file);

}  // namespace mortar::hub
