#include "image/pdf_survey.hpp"

#include "image/pdf_walk.hpp"

namespace mortar::detail {
namespace {

Rectangle rectangle_of(const PdfObject& array) {
  const std::vector<PdfObject> items = items_of(array);
  if (items.size() != 4) return {};
  const auto [left, right] = std::minmax({number_or(items[0], 0), number_or(items[2], 0)});
  const auto [bottom, top] = std::minmax({number_or(items[1], 0), number_or(items[3], 0)});
  return {left, bottom, right, top};
}

/// Letter is what viewers take a page without a size to be.
Rectangle visible_box(const PdfObject& page) {
  Rectangle media = rectangle_of(inherited_entry(page, "/MediaBox"));
  if (area_of(media) == 0) media = {0, 0, 612, 792};
  const Rectangle crop = rectangle_of(inherited_entry(page, "/CropBox"));
  const Rectangle both(std::max(media.llx, crop.llx), std::max(media.lly, crop.lly),
                       std::min(media.urx, crop.urx), std::min(media.ury, crop.ury));
  return area_of(both) > 0 ? both : media;
}

template <class Action>
auto with_objects(const Pdf& pdf, const Action& action) {
  std::unique_ptr<QPDF> objects = pdf.spare->take();
  if (!objects) objects = read_objects(pdf);
  auto result = action(*objects);
  objects->getWarnings();  // This clears them.
  pdf.spare->leave(std::move(objects));
  return result;
}

PdfSurvey survey_of(const Pdf& pdf, QPDF& objects, const PdfPage& page,
                    const ImageOptions& options) {
  const PdfObject dictionary = objects.getObjectByID(page.object, page.generation);
  const Rectangle box = visible_box(dictionary);
  PdfSurvey survey{page_for_pdfium(pdf, objects, page)};
  const double unit = number_or(entry(dictionary, "/UserUnit"), 1);
  if (unit > 0) survey.unit = unit;

  PdfWalk walk(objects, options);
  PdfObject contents = entry(dictionary, "/Contents");
  if (contents.isIndirect() && contents.isNull()) walk.damage = "its content is missing";
  try {
    walk.follow(items_of(contents), inherited_entry(dictionary, "/Resources"));
  } catch (const std::runtime_error& error) {
    if (walk.damage.empty()) walk.damage = error.what();
  }
  survey.damage = walk.damage;
  survey.has_jbig2 = walk.has_jbig2;
  // Beside text, a small picture is a logo or a figure.
  if (walk.pictures && (!walk.draws_text || 4 * area_of(*walk.pictures) >= area_of(box))) {
    const auto [left, bottom, right, top] = *walk.pictures;
    survey.scan_density = walk.density;
    survey.scan_length = std::max(right - left, top - bottom);
  }
  return survey;
}

}  // namespace

PdfFrame frame_of(const PdfObject& page) {
  const Rectangle box = visible_box(page);
  const double turns = std::fmod(number_or(inherited_entry(page, "/Rotate"), 0) / 90, 4);
  return {box.llx, box.lly, box.urx, box.ury, (static_cast<int>(turns) + 4) % 4};
}

PdfiumPage page_for_pdfium(const Pdf& pdf, const PdfPage& page) {
  return with_objects(pdf, [&](QPDF& objects) { return page_for_pdfium(pdf, objects, page); });
}

PdfSurvey survey_page(const Pdf& pdf, const PdfPage& page, const ImageOptions& options) {
  return with_objects(pdf, [&](QPDF& objects) { return survey_of(pdf, objects, page, options); });
}

}  // namespace mortar::detail
