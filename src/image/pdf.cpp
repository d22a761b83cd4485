#include "image/pdf.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "image/codecs.hpp"
#include "image/pdf_survey.hpp"
#include "image/subprocess.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

constexpr std::chrono::seconds time_limit(120);
constexpr std::size_t text_limit = 16 << 20;

/// Pixels in an inch. A scan finer than 300 dpi that covers much less than a sheet of paper is
/// drawn with its own pixels, or with as many as the sheet would get if that is fewer.
double wanted_dpi(const PdfSurvey& page, double dpi) {
  const double scan_dpi = page.scan_density * 72 / page.unit;
  const double share_of_sheet = page.scan_length * page.unit / (11 * 72);
  if (scan_dpi <= 310 || share_of_sheet > 2.0 / 3) return dpi;
  return std::max(dpi, std::min(scan_dpi, dpi / share_of_sheet));
}

/// Pixels in 72 of the page's units, which poppler takes for an inch whatever `UserUnit` says.
std::int64_t resolution_for(const PdfSurvey& page, const ImageOptions& options) {
  double resolution =
      std::clamp(std::round(wanted_dpi(page, options.pdf_dpi) * page.unit), 1.0, 1e9);
  while (resolution >= 1) {
    const double pixels =
        std::ceil(page.width * resolution / 72) * std::ceil(page.height * resolution / 72);
    const double share = static_cast<double>(options.max_pixels) / pixels;
    if (share >= 1) return static_cast<std::int64_t>(resolution);
    resolution = std::min(resolution - 1, std::ceil(resolution * std::sqrt(share)));
  }
  fail(ErrorCode::limit_exceeded, "the page has more pixels than the limit of ", options.max_pixels,
       " at any resolution");
}

/// poppler draws what it can and succeeds. This is its first error that may have cost some text.
std::string first_loss(const std::string& errors) {
  // Whole files from careless programs draw these, which are about what it mends or never shows.
  constexpr std::string_view harmless[] = {"annot",
                                           "blend mode",
                                           "destination",
                                           "emc operator",
                                           "endstream",
                                           "extgstate",
                                           "fields array",
                                           "hint",
                                           "icc",
                                           "linearization",
                                           "outline",
                                           "shading",
                                           "marked content",
                                           "no current point",
                                           "optional content",
                                           "xref",
                                           "name token",
                                           "restoring state"};
  std::istringstream lines(errors);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("Syntax Error") && !line.starts_with("Internal Error") &&
        !line.starts_with("Unimplemented") && !line.starts_with("Bogus memory") &&
        !line.starts_with("Out of memory")) {
      continue;
    }
    const std::string lower = lower_case(line);
    const auto is_in_line = [&](std::string_view part) { return lower.find(part) != lower.npos; };
    if (std::ranges::none_of(harmless, is_in_line)) return line.substr(0, 200);
  }
  return "";
}

ProgramResult draw(const Pdf& pdf, int number, std::int64_t resolution,
                   const ImageOptions& options) {
  const std::size_t limit = 3 * std::min<std::size_t>(options.max_pixels, 1 << 29) + text_limit;
  // The path is absolute, so it cannot be taken for an option or a URL.
  std::vector<std::string> command{"pdftoppm",
                                   "-cropbox",
                                   "-r",
                                   concat(resolution),
                                   "-f",
                                   concat(number),
                                   "-l",
                                   concat(number),
                                   pdf.path.empty() ? "-" : pdf.path.string()};
  try {
    return run_program(std::move(command), pdf.path.empty() ? pdf.bytes : std::string_view(),
                       time_limit, limit);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    fail(ErrorCode::unsupported, error.what(), "; install poppler-utils to read PDF files");
  }
}

}  // namespace

SalvagedPage render_pdf_page(const Pdf& pdf, const PdfPage& page, const ImageOptions& options) {
  if (page.number == 0) fail(ErrorCode::invalid_data, "damaged PDF: the page is lost");
  const PdfSurvey survey = with_qpdf_errors([&] { return survey_page(pdf, page, options); });
  const ProgramResult result = draw(pdf, page.number, resolution_for(survey, options), options);
  if (!result.succeeded || result.output.empty()) {
    fail(ErrorCode::invalid_data, "damaged PDF: the page cannot be drawn: ",
         result.errors.substr(0, std::min<std::size_t>(result.errors.find('\n'), 200)));
  }
  SalvagedPage drawn = decode_pnm(result.output, options);
  for (const std::string& damage : {page.damage, survey.damage, first_loss(result.errors)}) {
    if (drawn.damage.empty() && !damage.empty()) drawn.damage = "damaged PDF: " + damage;
  }
  return drawn;
}

}  // namespace mortar::detail
