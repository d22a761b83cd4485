#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace mortar::detail {

/// Where a PDF's objects are, found by searching for them. Neither qpdf nor PDFium opens a file
/// that has lost its end, where its own index is.
class PdfIndex {
 public:
  struct Place {
    int number = 0;
    int generation = 0;
    std::size_t offset = 0;
  };

  explicit PdfIndex(std::string_view bytes);

  /// The file's own objects, from first to last.
  std::vector<Place> places() const;
  /// 0 if there is no such object.
  std::size_t offset_of(int number) const;

  /// Replaces or restores one of the file's objects.
  void define(int number, int generation, std::string_view body);
  /// Returns the new object's number.
  int add(std::string_view body);

  /// Appends the new objects to the file, with a page tree of these nodes and the whole index.
  void append_to(std::string& bytes, const std::vector<int>& nodes);

 private:
  std::map<int, Place> places_;
  std::size_t file_size_;
  std::string unwritten_ = "\nendstream\nendobj\n";
  int first_added_ = 0;
  int next_added_ = 0;
};

}  // namespace mortar::detail
