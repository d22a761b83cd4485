#pragma once

// What a source names. Nothing here touches the network or the disk.

#include <string>
#include <string_view>

#include "hub/url.hpp"

namespace mortar::hub {

/// "https" of "https://host"; empty for a path.
std::string scheme_of(std::string_view source);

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

/// Whether it can be one step of a path and of an address as it is.
bool is_plain_name(std::string_view name);

/// The name that a download has in the cache.
std::string file_name_of(const Url& url);

}  // namespace mortar::hub
