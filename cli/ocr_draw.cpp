#include "ocr_draw.hpp"

#include <algorithm>

#include "ocr/geometry.hpp"
#include "ocr_fonts.hpp"
#include "support/utf8.hpp"

namespace mortar::cli {
namespace {

using ocr::Box;
using ocr::Point;
using Rgb = std::array<int, 3>;

constexpr Rgb palette[] = {
    {214, 39, 40}, {31, 119, 180}, {44, 160, 44}, {148, 103, 189}, {230, 120, 0}};
/// Glyphs are laid out at this size in pixels, then stretched to their word's box.
constexpr int em = 64;

void blend(Image& picture, int x, int y, const Rgb& colour, int opacity) {
  if (x < 0 || y < 0 || x >= picture.width() || y >= picture.height()) return;
  std::uint8_t* pixel = picture.row(y) + 3 * x;
  for (int channel = 0; channel < 3; ++channel) {
    pixel[channel] += (colour[channel] - pixel[channel]) * opacity / 255;
  }
}

/// Transparency shows as grey, on which both dark and light text can be seen.
void paste(ImageView image, Image& picture) {
  const int size = bytes_per_pixel(image.format);
  const int step = size == 1 ? 0 : 1;
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      const std::uint8_t* pixel = image.row(y) + x * size;
      blend(picture, x, y, {170, 170, 170}, 255);
      blend(picture, x, y, {pixel[0], pixel[step], pixel[2 * step]}, size == 4 ? pixel[3] : 255);
    }
  }
}

void outline(Image& picture, const Box& box, Point offset, const Rgb& colour, int thickness) {
  for (int side = 0; side < 4; ++side) {
    const Point edge = box[(side + 1) % 4] - box[side];
    const int steps = static_cast<int>(length(edge)) + 1;
    for (int step = 0; step < steps; ++step) {
      const Point at = box[side] + offset + edge * (static_cast<float>(step) / steps);
      for (int cell = 0; cell < thickness * thickness; ++cell) {
        blend(picture, at.x + cell % thickness - thickness / 2.0F,
              at.y + std::floor(cell / static_cast<float>(thickness)) - thickness / 2.0F, colour,
              255);
      }
    }
  }
}

}  // namespace

class Painter::Fonts {
 public:
  void write(Image& picture, const ocr::Word& word, Point offset) {
    const std::u32string codes = detail::decode_utf8(word.text);
    float advance = 0;
    for (const char32_t code : codes) {
      if (FT_GlyphSlot glyph = load(code, {0x10000, 0, 0, 0x10000}, {}, FT_LOAD_DEFAULT)) {
        advance += glyph->advance.x / 64.0F;
      }
    }
    if (advance == 0) return;
    const float scale_down = 0.7F * ocr::height_of(word.box) / em;
    const float scale_along = std::min(ocr::width_of(word.box) / advance, 1.3F * scale_down);
    const Point along = word.box[1] - word.box[0];
    const Point unit = along * (1 / std::max(length(along), 1e-3F));
    const auto fixed = [](float value) { return static_cast<FT_Fixed>(value * 0x10000); };
    // FreeType's y axis points up.
    const FT_Matrix matrix{fixed(unit.x * scale_along), fixed(unit.y * scale_down),
                           fixed(-unit.y * scale_along), fixed(unit.x * scale_down)};
    const Point start = offset + word.box[0] + (word.box[3] - word.box[0]) * 0.74F;
    FT_Vector pen{};
    for (const char32_t code : codes) {
      FT_GlyphSlot glyph = load(code, matrix, pen, FT_LOAD_RENDER);
      if (glyph == nullptr) continue;
      const FT_Bitmap& bitmap = glyph->bitmap;
      for (int y = 0; y < static_cast<int>(bitmap.rows); ++y) {
        for (int x = 0; x < static_cast<int>(bitmap.width); ++x) {
          blend(picture, start.x + glyph->bitmap_left + x, start.y - glyph->bitmap_top + y, {},
                bitmap.buffer[y * bitmap.pitch + x]);
        }
      }
      pen = {pen.x + glyph->advance.x, pen.y + glyph->advance.y};
    }
  }

 private:
  /// From the first font that has the character. Null if that fails.
  FT_GlyphSlot load(char32_t code, FT_Matrix matrix, FT_Vector pen, FT_Int32 flags) {
    FT_Face face = system_.face_for(code);
    if (face == nullptr) return nullptr;
    FT_Set_Transform(face, &matrix, &pen);
    const FT_Error error = FT_Load_Char(face, code, flags | FT_LOAD_NO_HINTING | FT_LOAD_NO_BITMAP);
    return error == 0 ? face->glyph : nullptr;
  }

  SystemFonts system_{em};
};

Painter::Painter() : fonts_(std::make_unique<Fonts>()) {}
Painter::~Painter() = default;

Image Painter::draw(ImageView image, const ocr::Page& page) {
  const bool is_strip = image.width > 2 * image.height;
  const Point offset = is_strip ? Point{0, 1.0F * image.height} : Point{1.0F * image.width, 0};
  Image picture(image.width + offset.x, image.height + offset.y);
  std::ranges::fill(picture.pixels(), 255);
  paste(image, picture);
  const int thickness = std::max(std::min(image.width, image.height) / 400, 1);
  for (std::size_t index = 0; index < page.lines.size(); ++index) {
    const ocr::Line& line = page.lines[index];
    const Rgb& colour = palette[index % std::size(palette)];
    outline(picture, line.box, {}, colour, thickness + 1);
    outline(picture, line.box, offset, colour, thickness);
    for (const ocr::Word& word : line.words) fonts_->write(picture, word, offset);
  }
  return picture;
}

}  // namespace mortar::cli
