#pragma once

#include <mortar/image.hpp>

#include "image/file_kind.hpp"
#include "image/pdf.hpp"

namespace mortar {

struct Document::State {
  State(const std::filesystem::path& path, const ImageOptions& options,
        const std::string& password);
  State(std::string content, const ImageOptions& options, const std::string& password);

  SalvagedPage salvage(int index, detail::OwnText text = detail::OwnText::drawn) const;
  void check_index(int index) const;

  /// Absolute, or empty.
  std::filesystem::path path;
  std::string name;
  /// Empty for a PDF.
  std::string bytes;
  ImageOptions options;
  detail::FileKind kind = detail::FileKind::pdf;
  int page_count = 1;
  /// Where each page is in `bytes`.
  std::vector<std::uint64_t> offsets{0};
  detail::Pdf pdf;

 private:
  /// Without a source, it takes `bytes`.
  void list_pages(std::shared_ptr<const detail::PdfSource> source, const std::string& password);
  SalvagedPage decode(int index, detail::OwnText text) const;
};

struct detail::DocumentAccess {
  using State = Document::State;
  static const State& state(const Document& document) { return *document.state_; }
};

}  // namespace mortar
