#pragma once

#include <filesystem>
#include <optional>
#include <sstream>
#include <string>

#include <mortar/ocr.hpp>

#include "support/staged_file.hpp"

namespace mortar::cli {

struct OcrFormat {
  std::string name;
  std::string extension;
  /// Nothing for a searchable PDF.
  std::optional<ocr::Format> written;
};
const std::vector<OcrFormat>& ocr_formats();

/// One document of results, on standard output or in a file that appears only when it is whole.
class OcrOutput {
 public:
  /// An empty `path` is standard output. With `names_files`, the formats that have no place for a
  /// file's name or its error get a line for each.
  OcrOutput(std::filesystem::path path, const OcrFormat& format, bool names_files);

  /// `document` is null if the file cannot be opened.
  void begin_file(const std::string& source, const Document* document);
  /// `page` is null if nothing of it could be read.
  void add(const ocr::Page* page, const std::string& source, int index, const std::string& error);

  /// A file is saved as `path`, which is in the same folder as the one given at the start.
  void finish(const std::filesystem::path& path);
  /// Closes what has been printed, or leaves no file.
  void abandon();

 private:
  void note(const std::string& text);
  void pass_on();

  std::filesystem::path path_;
  std::optional<ocr::Format> format_;
  bool names_files_;
  bool has_page_ = false;
  std::ostringstream text_;
  std::optional<ocr::Writer> writer_;
  std::optional<detail::StagedFile> file_;
  std::optional<ocr::SearchablePdf> pdf_;
};

}  // namespace mortar::cli
