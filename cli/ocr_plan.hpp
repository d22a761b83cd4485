#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "ocr_output.hpp"
#include "ocr_sources.hpp"

// Which pages are read, and where each file's results go.
namespace mortar::cli {

/// Such as "1-3,7,10-". Empty selects every page.
class PageSelection {
 public:
  PageSelection() = default;
  /// Throws Misuse.
  explicit PageSelection(const std::string& text);

  /// The selected indices, in order. It throws if there are none, and warns of any that are
  /// missing.
  std::vector<int> indices_in(const std::string& source, int page_count) const;

 private:
  std::vector<std::pair<int, int>> ranges_;
};

/// Throws unless the results can be written to this file with no harm to an input.
void check_output_file(const std::filesystem::path& file, const OcrFormat& format,
                       const std::vector<OcrSource>& sources);

/// Gives each source its `output` in the folder, by its place under the deepest folder that holds
/// all the arguments. With `resume`, it drops those whose output is there and not older than they.
void plan_output_folder(const std::filesystem::path& folder, const OcrFormat& format, bool resume,
                        const std::vector<std::string>& arguments, std::vector<OcrSource>& sources);

}  // namespace mortar::cli
