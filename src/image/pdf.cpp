#include "image/pdf.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "image/codecs.hpp"
#include "image/pdfium.hpp"

namespace mortar::detail {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds time_limit(120);

/// Pixels in an inch. A scan finer than 300 dpi that covers much less than a sheet of paper is
/// drawn with its own pixels, or with as many as the sheet would get if that is fewer.
double wanted_dpi(const PdfSurvey& page, double dpi) {
  const double scan_dpi = page.scan_density * 72 / page.unit;
  const double share_of_sheet = page.scan_length * page.unit / (11 * 72);
  if (scan_dpi <= 310 || share_of_sheet > 2.0 / 3) return dpi;
  return std::max(dpi, std::min(scan_dpi, dpi / share_of_sheet));
}

Image paper_for(const PdfSurvey& survey, const ImageOptions& options) {
  // Pixels in 72 of the page's units.
  double resolution =
      std::clamp(std::round(wanted_dpi(survey, options.pdf_dpi) * survey.unit), 1.0, 1e9);
  // A size that was rounded in the file must not stretch a scan by a pixel, which would blur it.
  const auto pixels = [&](double side) {
    return std::max(std::ceil(side * resolution / 72 - 0.02), 1.0);
  };
  const double limit = std::min<std::int64_t>(options.max_pixels, 1 << 29);
  while (resolution >= 1) {
    const double width = pixels(survey.page.frame.width());
    const double height = pixels(survey.page.frame.height());
    const double share = limit / (width * height);
    if (share >= 1) {
      return blank_page(static_cast<int>(width), static_cast<int>(height), PixelFormat::rgb);
    }
    resolution = std::min(resolution - 1, std::ceil(resolution * std::sqrt(share)));
  }
  fail(ErrorCode::limit_exceeded, "the page has more pixels than the limit of ", options.max_pixels,
       " at any resolution");
}

/// False if PDFium gave up.
bool draw(const Pdfium& pdfium, Pdfium::Handle page, Image& image) {
  const Pdfium::Owned bitmap(
      pdfium.FPDFBitmap_CreateEx(image.width(), image.height(), Pdfium::three_bytes_a_pixel,
                                 image.row(0), 3 * image.width()),
      pdfium.FPDFBitmap_Destroy);
  if (!bitmap) throw std::bad_alloc();
  Clock::time_point deadline = Clock::now() + time_limit;
  const auto is_late = [](Pdfium::Pause* pause) {
    return Clock::now() > *static_cast<Clock::time_point*>(pause->context) ? 1 : 0;
  };
  Pdfium::Pause pause{1, is_late, &deadline};
  const int state =
      pdfium.FPDF_RenderPageBitmap_Start(bitmap.get(), page, 0, 0, image.width(), image.height(), 0,
                                         Pdfium::with_annotations | Pdfium::red_first, &pause);
  pdfium.FPDF_RenderPage_Close(page);
  if (state == Pdfium::drawing_paused) {
    fail(ErrorCode::timed_out, "drawing the page took more than ", time_limit.count(), " s");
  }
  return state == Pdfium::drawing_done;
}

}  // namespace

SalvagedPage render_pdf_page(const Pdf& pdf, const PdfPage& page, const ImageOptions& options,
                             OwnText text) {
  if (page.number == 0) fail(ErrorCode::invalid_data, "damaged PDF: the page is lost");
  const PdfSurvey survey = with_qpdf_errors([&] { return survey_page(pdf, page, options); });
  SalvagedPage drawn{paper_for(survey, options)};
  const auto note = [&](const std::string& damage) {
    if (drawn.damage.empty() && !damage.empty()) drawn.damage = "damaged PDF: " + damage;
  };
  note(page.damage);
  note(survey.damage);
  const auto& [file, index, frame] = survey.page;
  file->with_page(index, frame, [&](const Pdfium& pdfium, Pdfium::Handle loaded) {
    pdfium.for_each_object(loaded, [&](Pdfium::Handle object, int type, double) {
      if (type == Pdfium::text_object && text == OwnText::left_out) {
        pdfium.FPDFTextObj_SetTextRenderMode(object, Pdfium::invisible);
      }
      if (type == Pdfium::image_object && survey.has_jbig2 &&
          !Pdfium::Owned(pdfium.FPDFImageObj_GetBitmap(object), pdfium.FPDFBitmap_Destroy)) {
        note("a picture cannot be decoded");
      }
    });
    if (!draw(pdfium, loaded, drawn.image)) note("not all of the page can be drawn");
  });
  return drawn;
}

}  // namespace mortar::detail
