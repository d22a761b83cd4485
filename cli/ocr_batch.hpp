#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <mortar/ocr.hpp>

#include "ocr_plan.hpp"

namespace mortar::cli {

struct OcrBatch {
  std::vector<OcrSource> sources;
  OcrFormat format;
  /// Whether each source has an output of its own. If not, all go to `output`, or are printed.
  bool is_file_by_file = false;
  std::filesystem::path output;
  PageSelection pages;
  std::string password;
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

/// Reads every page and writes the results in order, each as soon as those before it are done.
OcrTotals run_ocr_batch(const ocr::Reader& reader, const OcrBatch& batch);

}  // namespace mortar::cli
