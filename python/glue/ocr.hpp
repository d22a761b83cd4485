#pragma once

// The OCR library's slow calls, with the interpreter's lock released.

#include "session.hpp"
#include "time_limit.hpp"

#include <mortar/ocr.hpp>

namespace mortar::python {

inline void find_models(ocr::ReaderOptions& options, const std::string& folder) {
  options.models = ocr::Models::from_folder(folder);
}

inline void fetch_models(ocr::ReaderOptions& options, const std::string& name) {
  hub::FetchOptions download;
  options.models = unlocked_result(
      download.stop, [&] { return ocr::Models::named(name, options.stages, download); });
}

inline std::unique_ptr<ocr::Reader> open_reader(ocr::ReaderOptions& options) {
  return unlocked_result(options.session.stop,
                         [&] { return std::make_unique<ocr::Reader>(options); });
}

inline std::unique_ptr<Document> open_document(const std::string& path, const ImageOptions& options,
                                               const std::string& password) {
  return unlocked_result([&] { return std::make_unique<Document>(path, options, password); });
}

inline std::unique_ptr<Document> decode_document(PyObject* bytes, const ImageOptions& options,
                                                 const std::string& password) {
  return unlocked_result([&, contents = span_of(bytes)] {
    return std::make_unique<Document>(contents, options, password);
  });
}

/// Rows by columns by channels. `damage` is set to what is wrong with them, if anything.
inline AnyTensor decode_page(const Document& document, int index, std::string& damage) {
  const auto page =
      unlocked_result([&] { return std::make_shared<SalvagedPage>(document.salvage_page(index)); });
  damage = page->damage;
  Image& image = page->image;
  const Shape shape{image.height(), image.width(), bytes_per_pixel(image.format())};
  return {ElementType::uint8, shape, image.pixels().data(), page};
}

inline ocr::Page read(const ocr::Reader& reader, ImageView image, ocr::ReadOptions& options) {
  return unlocked_result(options.stop, [&] { return reader.read(image, options); });
}

inline ocr::Page read_page(const ocr::Reader& reader, const Document& document, int index,
                           ocr::ReadOptions& options) {
  return unlocked_result(options.stop, [&] { return reader.read_page(document, index, options); });
}

inline std::unique_ptr<ocr::SearchablePdf> start_pdf(const Document& document) {
  return unlocked_result([&] { return std::make_unique<ocr::SearchablePdf>(document); });
}

inline void add_text(ocr::SearchablePdf& pdf, int index, const ocr::Page& page) {
  std::stop_token unused;
  unlocked(unused, [&] { pdf.add_text(index, page); });
}

inline void save_pdf(ocr::SearchablePdf& pdf, const std::string& path) {
  std::stop_token unused;
  unlocked(unused, [&] { pdf.save(path); });
}

inline ocr::Page read_within(const ocr::Reader& reader, ImageView image, ocr::ReadOptions& options,
                             double seconds) {
  return unlocked_result(options.stop, [&, end = TimeLimit::after(seconds)] {
    const TimeLimit limit(options.stop, end);
    ocr::ReadOptions limited = options;
    limited.stop = limit.token();
    try {
      return reader.read(image, limited);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::cancelled || options.stop.stop_requested()) throw;
      throw Error(ErrorCode::timed_out, "reading did not end within its time limit");
    }
  });
}

inline std::vector<ocr::Line> detect(const ocr::Reader& reader, ImageView image) {
  ocr::ReadOptions options;
  return unlocked_result(options.stop, [&] { return reader.detect(image, options); });
}

inline std::vector<ocr::Line> recognise(const ocr::Reader& reader, ImageView image,
                                        const std::vector<ocr::Box>& boxes,
                                        ocr::ReadOptions& options) {
  return unlocked_result(options.stop, [&] { return reader.recognise(image, boxes, options); });
}

}  // namespace mortar::python
