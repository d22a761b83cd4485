#pragma once

#include "image/pdf.hpp"

namespace mortar::detail {

/// What a page's objects tell before it is drawn. Lengths are in the page's own units.
struct PdfSurvey {
  double width = 0;
  double height = 0;
  /// The length of a unit in 72nds of an inch.
  double unit = 1;
  /// If the page is a scan: its pixels in a unit, and its longer side. Otherwise 0.
  double scan_density = 0;
  double scan_length = 0;
  std::string damage;
};

PdfSurvey survey_page(const Pdf& pdf, const PdfPage& page, const ImageOptions& options);

}  // namespace mortar::detail
