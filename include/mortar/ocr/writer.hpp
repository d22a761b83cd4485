#pragma once

#include <iosfwd>
#include <string_view>

#include <mortar/ocr/page.hpp>

namespace mortar::ocr {

enum class Format { text, jsonl, tsv, hocr, markdown, alto };

/// Writes pages to a stream as one UTF-8 document. Each call flushes, and throws if that fails.
class MORTAR_API Writer {
 public:
  /// Writes the header, if the format has one. The stream must outlive the writer.
  Writer(std::ostream& stream, Format format);

  /// `source` names the file, and `number` counts its pages from 1. In JSON Lines, a damaged
  /// page has an `error` beside its lines.
  void write(const Page& page, std::string_view source, int number = 1);
  /// Records a file that could not be read. JSON Lines has a record for that, and hOCR and ALTO
  /// a comment.
  void write_error(std::string_view source, std::string_view message);
  /// Ends the document.
  void finish();

 private:
  void put(std::string_view text);

  std::ostream* stream_;
  Format format_;
  int pages_ = 0;
  bool has_begun_ = false;
};

}  // namespace mortar::ocr
