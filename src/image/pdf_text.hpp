#pragma once

#include <vector>

#include <mortar/image.hpp>

// The text that a PDF page holds itself. These functions are exported for the OCR library.
namespace mortar::detail {

/// In the units of its page, from the top left of what a viewer shows.
struct PdfCharacter {
  char32_t code = 0;
  /// Where it starts on the baseline.
  float x = 0;
  float y = 0;
  /// The unit vector of that baseline.
  float along_x = 1;
  float along_y = 0;
  float width = 0;
  /// Of the font.
  float size = 0;
};

struct PdfText {
  double width = 1;
  double height = 1;
  /// In the order of the file, with the spaces that it holds. Those of a font that does not say
  /// what its shapes mean are left out, or if they are very few, U+FFFD.
  std::vector<PdfCharacter> characters;
  /// Whether pictures, outlines, filled-in fields or such fonts may show more text than that.
  bool may_show_more = false;
  /// Whether there was such a font. Its text would be left out of a drawing with the rest.
  bool has_unknown_shapes = false;
};

/// No characters if the document is not a PDF.
MORTAR_API PdfText own_text(const Document& document, int index);

/// As `Document::salvage_page`, with a PDF's own text left out.
MORTAR_API SalvagedPage page_without_text(const Document& document, int index);

}  // namespace mortar::detail
