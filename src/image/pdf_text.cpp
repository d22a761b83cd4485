#include "image/pdf_text.hpp"

#include <algorithm>
#include <cmath>

#include "image/document_state.hpp"
#include "image/pdfium.hpp"
#include "support/utf8.hpp"

namespace mortar::detail {
namespace {

/// A page with this many invisible characters has been through OCR.
constexpr int hidden_layer = 100;

bool draws_more_than_text(const Pdfium& pdfium, Pdfium::Handle page, const PdfFrame& frame) {
  double pictures = 0;
  int outlines = 0;
  pdfium.for_each_object(page, [&](Pdfium::Handle object, int type, double scale) {
    if (type == Pdfium::image_object) pictures += scale;
    // Rules and frames have only a few segments each.
    const int segments = type == Pdfium::path_object ? pdfium.FPDFPath_CountSegments(object) : 0;
    if (segments > 8) outlines += segments;
  });
  for (int index = 0; index < pdfium.FPDFPage_GetAnnotCount(page); ++index) {
    const Pdfium::Owned note(pdfium.FPDFPage_GetAnnot(page, index), pdfium.FPDFPage_CloseAnnot);
    const int type = pdfium.FPDFAnnot_GetSubtype(note.get());
    if (type == Pdfium::free_text_annotation || type == Pdfium::stamp_annotation ||
        type == Pdfium::widget_annotation) {
      return true;
    }
  }
  return pictures > 0.02 * frame.width() * frame.height() || outlines > 200;
}

PdfCharacter place_of(const Pdfium& pdfium, Pdfium::Handle text, int index, const PdfFrame& frame) {
  double page_x = 0;
  double page_y = 0;
  Pdfium::Matrix matrix{};
  Pdfium::Rectangle box{};
  pdfium.FPDFText_GetCharOrigin(text, index, &page_x, &page_y);
  pdfium.FPDFText_GetMatrix(text, index, &matrix);
  pdfium.FPDFText_GetLooseCharBox(text, index, &box);
  const double font_size = pdfium.FPDFText_GetFontSize(text, index);
  const auto [x, y] = frame.shown(page_x, page_y);
  const auto [ahead_x, ahead_y] = frame.shown(page_x + matrix.a, page_y + matrix.b);
  const double step = std::copysign(std::hypot(matrix.a, matrix.b), font_size);
  double size = std::abs(font_size) * std::hypot(matrix.c, matrix.d);

  // The box is upright on the page, so it tells little of a character that is not.
  const bool runs_across = std::abs(matrix.a) >= std::abs(matrix.b);
  const double skew = std::abs((runs_across ? matrix.b : matrix.a) / step);
  const double box_width = std::abs(box.right - box.left);
  const double box_height = std::abs(box.top - box.bottom);
  const double height = runs_across ? box_height : box_width;
  // A font that draws its own shapes may do so at any scale.
  if (height > 0 && (height > 3 * size || 3 * height < size)) size = height;
  const double along_x = (ahead_x - x) / step;
  const double along_y = (ahead_y - y) / step;
  const auto reach_of = [&](double corner_x, double corner_y) {
    const auto [to_x, to_y] = frame.shown(corner_x, corner_y);
    return (to_x - x) * along_x + (to_y - y) * along_y;
  };
  auto [start, end] = std::minmax({reach_of(box.left, box.top), reach_of(box.right, box.bottom)});
  // The letters of a ligature have one origin, and only their boxes tell them apart.
  if (std::abs(start) < 0.15 * size || skew > 0.01) start = 0;
  if (skew > 0.01) end = (runs_across ? box_width : box_height) - skew * size;
  return {.x = static_cast<float>(x + start * along_x),
          .y = static_cast<float>(y + start * along_y),
          .along_x = static_cast<float>(along_x),
          .along_y = static_cast<float>(along_y),
          .width = static_cast<float>(std::max(end - start, 0.0)),
          .size = static_cast<float>(size)};
}

bool is_meaningful(char32_t code) {
  const bool is_private = (code >= 0xE000 && code <= 0xF8FF) || code >= 0xF0000;
  return code >= ' ' && code != 0xFFFD && !is_private && is_character(code);
}

PdfText read_text(const Pdfium& pdfium, Pdfium::Handle page, const PdfFrame& frame) {
  PdfText result{frame.width(), frame.height()};
  const Pdfium::Owned owned(pdfium.FPDFText_LoadPage(page), pdfium.FPDFText_ClosePage);
  Pdfium::Handle text = owned.get();
  int hidden = 0;
  int unknown = 0;
  for (int index = 0, count = pdfium.FPDFText_CountChars(text); index < count; ++index) {
    if (pdfium.FPDFText_IsGenerated(text, index) == 1) continue;
    PdfCharacter character = place_of(pdfium, text, index, frame);
    character.code = pdfium.FPDFText_GetUnicode(text, index);
    if (character.code >> 10 == 0xD800 >> 10) {
      const char32_t low = pdfium.FPDFText_GetUnicode(text, ++index);
      character.code = 0x10000 + ((character.code & 0x3FF) << 10 | (low & 0x3FF));
    }
    if (pdfium.FPDFText_IsHyphen(text, index) == 1) character.code = '-';
    if (character.code >= '\t' && character.code <= '\r') character.code = ' ';
    // Word processors take their bullets from symbol fonts, whose codes are private.
    if (character.code == 0xF0B7 || character.code == 0xF0A7) character.code = U'•';
    const float middle_x = character.x + character.along_x * character.width / 2;
    const float middle_y = character.y + character.along_y * character.width / 2;
    const bool is_shown = middle_x >= 0 && middle_x <= result.width && middle_y >= 0 &&
                          middle_y <= result.height && std::isnormal(character.size);
    if (!is_shown) continue;
    if (!is_meaningful(character.code) || pdfium.FPDFText_HasUnicodeMapError(text, index) == 1) {
      ++unknown;
      character.code = U'\uFFFD';
    }
    const int mode =
        pdfium.FPDFTextObj_GetTextRenderMode(pdfium.FPDFText_GetTextObject(text, index));
    hidden += mode == Pdfium::invisible ? 1 : 0;
    result.characters.push_back(character);
  }
  result.has_unknown_shapes = 100 * unknown > std::ssize(result.characters);
  if (result.has_unknown_shapes) {
    std::erase_if(result.characters,
                  [](const PdfCharacter& each) { return each.code == U'\uFFFD'; });
  }
  result.may_show_more = result.has_unknown_shapes ||
                         (hidden < hidden_layer && draws_more_than_text(pdfium, page, frame));
  return result;
}

}  // namespace

PdfText own_text(const Document& document, int index) {
  const auto& state = DocumentAccess::state(document);
  state.check_index(index);
  PdfText text;
  if (state.kind != FileKind::pdf || state.pdf.pages[index].number == 0) return text;
  const PdfPage& page = state.pdf.pages[index];
  const PdfiumPage found = with_qpdf_errors([&] { return page_for_pdfium(state.pdf, page); });
  found.file->with_page(found.index, found.frame, [&](const Pdfium& pdfium, Pdfium::Handle loaded) {
    text = read_text(pdfium, loaded, found.frame);
  });
  return text;
}

SalvagedPage page_without_text(const Document& document, int index) {
  return DocumentAccess::state(document).salvage(index, OwnText::left_out);
}

}  // namespace mortar::detail
