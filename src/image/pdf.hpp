#pragma once

#include <memory>
#include <string>
#include <vector>

#include <mortar/image.hpp>

#include "image/pdf_source.hpp"
#include "support/text.hpp"

// qpdf reads a PDF's structure and finds its damage, and PDFium draws its pages.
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
class PdfiumFile;

struct Pdf {
  std::shared_ptr<const PdfSource> source;
  std::string password;
  /// If the file was repaired, how many bytes at the start of `source` are its own. Otherwise 0.
  std::size_t size_before_repair = 0;
  std::vector<PdfPage> pages;
  std::shared_ptr<SpareObjects> spare;
  std::shared_ptr<PdfiumFile> pdfium;
};

/// Lists the pages.
Pdf open_pdf(std::shared_ptr<const PdfSource> source, const std::string& password);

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

enum class OwnText { drawn, left_out };

SalvagedPage render_pdf_page(const Pdf& pdf, const PdfPage& page, const ImageOptions& options,
                             OwnText text);

}  // namespace mortar::detail
