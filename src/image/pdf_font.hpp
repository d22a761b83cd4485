#pragma once

#include <map>
#include <string>
#include <string_view>

// The parts of a font for invisible text. Every character is the same box, and has a code of two
// bytes that a table maps to Unicode, so any script is written without that script's shapes.
namespace mortar::detail {

class HiddenFont {
 public:
  /// In thousandths of the font's size.
  static constexpr int width = 500;
  static constexpr int ascent = 800;
  static constexpr int descent = -200;

  /// The text as a string in a page's content.
  std::string encode(std::u32string_view text);

  /// For the characters that have been encoded.
  std::string unicode_map() const;
  std::string glyph_map() const;

  static std::string true_type_file();

 private:
  std::map<char32_t, int> codes_;
};

}  // namespace mortar::detail
