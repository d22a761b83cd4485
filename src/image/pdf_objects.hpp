#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "image/pdf_survey.hpp"
#include "image/qpdf.hpp"

namespace mortar::detail {

using PdfObject = QPDFObjectHandle;

/// The result serves one thread at a time.
std::unique_ptr<QPDF> read_objects(const Pdf& pdf);
/// It borrows the bytes.
std::unique_ptr<QPDF> read_objects(std::string_view bytes);

/// Passes the objects from one page to the next, since reading them takes longer the more pages
/// there are. A thread that finds none reads its own, so no thread or forked child ever waits.
struct SpareObjects {
  ~SpareObjects() { take(); }

  std::unique_ptr<QPDF> take() { return std::unique_ptr<QPDF>(objects_.exchange(nullptr)); }
  void leave(std::unique_ptr<QPDF> objects) { objects.reset(objects_.exchange(objects.release())); }

 private:
  std::atomic<QPDF*> objects_ = nullptr;
};

/// An entry of a dictionary or a stream. Null if there is none, or if `object` is something else.
PdfObject entry(PdfObject object, const std::string& key);
/// A page's entry, or else that of the nearest node above it.
PdfObject inherited_entry(PdfObject page, const std::string& key);
/// The items of an array, or any other object alone, or nothing for null.
std::vector<PdfObject> items_of(PdfObject object);
double number_or(PdfObject object, double absent);

/// As much of a stream as can be unpacked, or nothing if that is more than `limit` bytes.
std::optional<std::string> unpack(PdfObject stream, std::size_t limit);

/// Frees the data of a stream that was made for a moment's use. qpdf keeps every object.
void empty_out(PdfObject stream);

/// The pages under a node of the page tree, with null for each that is lost.
std::vector<PdfObject> pages_under(const PdfObject& root);

/// All but its number. `text` is the start of its place in the file.
PdfPage describe_page(const PdfObject& page, std::string_view text);

PdfFrame frame_of(const PdfObject& page);

/// Throws for a page that is too large for PDFium. One with a form that draws itself is mended.
PdfiumPage page_for_pdfium(const Pdf& pdf, QPDF& objects, const PdfPage& page);

}  // namespace mortar::detail
