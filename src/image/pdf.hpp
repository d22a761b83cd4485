#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <mortar/image.hpp>

#include "support/text.hpp"

// qpdf reads a PDF's structure, and poppler's pdftoppm program draws its pages.
namespace mortar::detail {

struct PdfPage {
  /// Its place among the pages that are left, from 1. 0 for one that is lost.
  int number = 0;
  int object = 0;
  int generation = 0;
  /// What is already known to be wrong with it.
  std::string damage{};
};

struct SpareObjects;

struct Pdf {
  /// A file with these bytes, if there is one. poppler reads only what a page needs from that.
  std::filesystem::path path;
  std::string bytes;
  std::vector<PdfPage> pages;
  std::shared_ptr<SpareObjects> spare;
};

/// Lists the pages. `path` is where the bytes came from, or empty.
Pdf open_pdf(const std::filesystem::path& path, std::string bytes);

/// A copy in memory with a new index and a new list of pages, made from the objects that are left.
Pdf repair_pdf(std::string bytes);

/// qpdf's exceptions become Mortar's.
template <class Action>
auto with_qpdf_errors(const Action& action) {
  try {
    return action();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    fail(ErrorCode::invalid_data, "damaged PDF: ", error.what());
  }
}

SalvagedPage render_pdf_page(const Pdf& pdf, const PdfPage& page, const ImageOptions& options);

}  // namespace mortar::detail
