#pragma once

#include <filesystem>
#include <iosfwd>
#include <memory>

#include <mortar/image.hpp>
#include <mortar/ocr/page.hpp>

namespace mortar::ocr {

/// Documents' pages as they look, with the words that were read lying invisibly on their ink.
/// Copies share one PDF, which serves one thread at a time.
class MORTAR_API SearchablePdf {
 public:
  /// Takes every page. A PDF also keeps its bookmarks, metadata, forms and encryption; one that is
  /// signed throws `unsupported`.
  explicit SearchablePdf(const Document& document);
  SearchablePdf(const SearchablePdf&) = default;
  SearchablePdf& operator=(const SearchablePdf&) = default;

  /// Takes every page of a further document, and nothing else of it.
  void append(const Document& document);

  /// Adds what was read of the page at `index` in the document that was taken last, except for the
  /// words that the page holds already.
  void add_text(int index, const Page& page);

  /// The file is whole or untouched. It may be the input, if that is a single PDF that is whole.
  void save(const std::filesystem::path& path);
  void write(std::ostream& stream);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace mortar::ocr
