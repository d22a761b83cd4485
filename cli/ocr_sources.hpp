#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace mortar::cli {

struct OcrSource {
  /// Empty for standard input.
  std::filesystem::path path;
  /// Why it cannot be read, if that is known from the start.
  std::string error;
  /// Its own file of results, if it gets one.
  std::filesystem::path output{};
};

/// The files named, and the images in or under the folders named, with numbers in order of value.
/// The search does not go down into the folders of `results`. It warns of all else that it passes
/// over.
std::vector<OcrSource> list_ocr_sources(const std::vector<std::string>& arguments,
                                        const std::vector<std::filesystem::path>& results);

/// Whether --draw was given a file rather than a folder. Throws Misuse for a format other than PNG.
bool names_one_picture(const std::filesystem::path& draw);

}  // namespace mortar::cli
