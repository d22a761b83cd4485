#pragma once

#include "image/pdf.hpp"

namespace mortar::detail {

/// What a viewer shows of a page. Lengths are in the page's own units.
struct PdfFrame {
  double left = 0;
  double bottom = 0;
  double right = 0;
  double top = 0;
  /// The right angles by which it is turned clockwise, 0 to 3.
  int quarters = 0;

  double width() const { return quarters % 2 == 0 ? right - left : top - bottom; }
  double height() const { return quarters % 2 == 0 ? top - bottom : right - left; }

  /// From the page's coordinates to those of the viewer, which start at the top left.
  std::pair<double, double> shown(double x, double y) const {
    switch (quarters) {
      case 0: return {x - left, top - y};
      case 1: return {y - bottom, x - left};
      case 2: return {right - x, y - bottom};
      default: return {top - y, right - x};
    }
  }
};

/// Where PDFium finds a page.
struct PdfiumPage {
  std::shared_ptr<PdfiumFile> file;
  int index = 0;
  PdfFrame frame;
};

/// What a page's objects tell before it is drawn.
struct PdfSurvey {
  PdfiumPage page;
  /// The length of a unit in 72nds of an inch.
  double unit = 1;
  /// If the page is a scan: its pixels in a unit, and its longer side. Otherwise 0.
  double scan_density = 0;
  double scan_length = 0;
  /// Only PDFium can tell whether such a picture decodes.
  bool has_jbig2 = false;
  std::string damage;
};

PdfiumPage page_for_pdfium(const Pdf& pdf, const PdfPage& page);
PdfSurvey survey_page(const Pdf& pdf, const PdfPage& page, const ImageOptions& options);

}  // namespace mortar::detail
