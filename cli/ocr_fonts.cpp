#include "ocr_fonts.hpp"

#if !defined(_WIN32)
#include <fontconfig/fontconfig.h>
#endif

#include <algorithm>
#include <memory>
#include <optional>
#include <span>

#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar::cli {

struct SystemFonts::Font {
  std::string file;
  int index = 0;
#if !defined(_WIN32)
  std::shared_ptr<FcCharSet> characters;
#endif
  std::optional<FT_Face> face;
};

#if defined(_WIN32)

constexpr const char* where_fonts_go = "put a TrueType font in Windows' Fonts folder";

// Fontconfig is no part of Windows, and would need a configuration and a cache of its own there.
std::vector<SystemFonts::Font> SystemFonts::list() {
  // Windows' own sans-serif fonts for most scripts.
  constexpr std::string_view preferred[] = {"segoeui", "arial",   "msyh",     "yugothr",
                                            "malgun",  "nirmala", "leelawui", "seguisym"};
  const auto folder = detail::from_utf8(detail::environment_variable("SystemRoot")) / "Fonts";
  std::vector<std::pair<const std::string_view*, std::string>> ranked;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const std::string kind = detail::lower_case(detail::to_utf8(entry.path().extension()));
    if (kind != ".ttf" && kind != ".ttc" && kind != ".otf") continue;
    const std::string name = detail::lower_case(detail::to_utf8(entry.path().stem()));
    ranked.emplace_back(std::ranges::find(preferred, name), detail::to_utf8(entry.path()));
  }
  std::ranges::sort(ranked);
  std::vector<Font> fonts;
  for (const auto& [rank, file] : ranked) fonts.push_back({file});
  return fonts;
}

bool SystemFonts::has(Font& font, char32_t code) {
  return open(font) != nullptr && FT_Get_Char_Index(open(font), code) != 0;
}

#else

constexpr const char* where_fonts_go = "install fonts-dejavu-core";

std::vector<SystemFonts::Font> SystemFonts::list() {
  FcPattern* wanted = FcNameParse(reinterpret_cast<const FcChar8*>("sans-serif"));
  FcConfigSubstitute(nullptr, wanted, FcMatchPattern);
  FcDefaultSubstitute(wanted);
  FcResult result{};
  const std::unique_ptr<FcFontSet, decltype(&FcFontSetDestroy)> sorted(
      FcFontSort(nullptr, wanted, FcTrue, nullptr, &result), FcFontSetDestroy);
  FcPatternDestroy(wanted);
  std::vector<Font> fonts;
  if (!sorted) return fonts;
  for (const FcPattern* pattern : std::span(sorted->fonts, sorted->nfont)) {
    FcChar8* file = nullptr;
    FcCharSet* characters = nullptr;
    if (FcPatternGetString(pattern, FC_FILE, 0, &file) != FcResultMatch ||
        FcPatternGetCharSet(pattern, FC_CHARSET, 0, &characters) != FcResultMatch) {
      continue;
    }
    fonts.push_back({.file = reinterpret_cast<const char*>(file),
                     .characters = {FcCharSetCopy(characters), FcCharSetDestroy}});
    FcPatternGetInteger(pattern, FC_INDEX, 0, &fonts.back().index);
  }
  return fonts;
}

bool SystemFonts::has(Font& font, char32_t code) {
  return FcCharSetHasChar(font.characters.get(), code) == FcTrue && open(font) != nullptr;
}

#endif

SystemFonts::SystemFonts(int em) : em_(em), fonts_(list()) {
  if (fonts_.empty() || FT_Init_FreeType(&library_) != 0) {
    detail::fail(ErrorCode::not_found, "--draw needs a font; ", where_fonts_go);
  }
}

SystemFonts::~SystemFonts() { FT_Done_FreeType(library_); }

FT_Face SystemFonts::face_for(char32_t code) {
  const auto found = std::ranges::find_if(fonts_, [&](Font& font) { return has(font, code); });
  return open(found != fonts_.end() ? *found : fonts_.front());
}

FT_Face SystemFonts::open(Font& font) {
  if (font.face) return *font.face;
  FT_Face face = nullptr;
  if (FT_New_Face(library_, font.file.c_str(), font.index, &face) == 0) {
    FT_Set_Pixel_Sizes(face, 0, em_);
  }
  return font.face.emplace(face);
}

}  // namespace mortar::cli
