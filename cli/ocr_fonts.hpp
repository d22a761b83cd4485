#pragma once

#include <ft2build.h>
#include FT_FREETYPE_H

#include <vector>

namespace mortar::cli {

/// The system's fonts, which are opened as they are needed. Use it from one thread at a time.
class SystemFonts {
 public:
  /// Glyphs are `em` pixels high. Throws if the system has no font.
  explicit SystemFonts(int em);
  SystemFonts(const SystemFonts&) = delete;
  SystemFonts& operator=(const SystemFonts&) = delete;
  ~SystemFonts();

  /// The first font that has the character, or else the first of all. Null if it cannot be opened.
  FT_Face face_for(char32_t code);

 private:
  struct Font;
  static std::vector<Font> list();
  bool has(Font& font, char32_t code);
  FT_Face open(Font& font);

  int em_;
  std::vector<Font> fonts_;
  FT_Library library_ = nullptr;
};

}  // namespace mortar::cli
