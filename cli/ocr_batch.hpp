#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <mortar/ocr.hpp>

namespace mortar::cli {

struct OcrSource {
  /// Empty for standard input.
  std::filesystem::path path;
  /// Why it cannot be read, if that is known from the start.
  std::string error;
};

/// The files named, and the images in or under the folders named, with numbers in order of value.
/// The search does not go down into `pictures`.
std::vector<OcrSource> list_ocr_sources(const std::vector<std::string>& arguments,
                                        const std::filesystem::path& pictures);

/// Whether --draw was given a file rather than a folder. Throws Misuse for a format other than PNG.
bool names_one_picture(const std::filesystem::path& draw);

struct OcrBatch {
  std::vector<OcrSource> sources;
  ocr::Format format = ocr::Format::text;
  ImageOptions image_options;
  ocr::ReadOptions read_options;
  /// A folder or a .png file for pictures of the results, or empty.
  std::filesystem::path draw;
  int pages_at_once = 1;
};

struct OcrTotals {
  int pages = 0;
  int failures = 0;
  double model_seconds = 0;
};

/// Reads every page and prints the results in order, each as soon as those before it are done.
OcrTotals run_ocr_batch(const ocr::Reader& reader, const OcrBatch& batch);

}  // namespace mortar::cli
