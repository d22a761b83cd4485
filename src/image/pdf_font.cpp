#include "image/pdf_font.hpp"

#include <algorithm>
#include <cstdint>

#include "support/text.hpp"

namespace mortar::detail {
namespace {

/// Each value in two bytes, the higher first.
std::string words(std::initializer_list<int> values) {
  std::string bytes;
  for (const int value : values) bytes += {static_cast<char>(value >> 8), static_cast<char>(value)};
  return bytes;
}

std::string long_word(std::size_t value) {
  return words({static_cast<int>(value >> 16 & 0xFFFF), static_cast<int>(value & 0xFFFF)});
}

std::uint32_t checksum(std::string_view bytes) {
  std::uint32_t sum = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    sum += std::uint32_t{static_cast<unsigned char>(bytes[at])} << (24 - at % 4 * 8);
  }
  return sum;
}

std::string hex(unsigned word) {
  std::string digits;
  for (int shift = 12; shift >= 0; shift -= 4) digits += "0123456789ABCDEF"[word >> shift & 15];
  return digits;
}

}  // namespace

std::string HiddenFont::encode(std::u32string_view text) {
  std::string literal = "(";
  for (const char32_t character : text) {
    const int code = codes_.try_emplace(character, codes_.size() + 1).first->second;
    if (code > 0xFFFF)
      fail(ErrorCode::limit_exceeded, "the text has over 65535 different characters");
    for (const char byte : words({code})) {
      if (byte == '(' || byte == ')' || byte == '\\' || byte == '\r') literal += '\\';
      literal += byte == '\r' ? 'r' : byte;
    }
  }
  return literal + ')';
}

std::string HiddenFont::unicode_map() const {
  std::string map =
      "/CIDInit/ProcSet findresource begin\n12 dict begin\nbegincmap\n"
      "/CIDSystemInfo<</Registry(Adobe)/Ordering(UCS)/Supplement 0>>def\n"
      "/CMapName/Adobe-Identity-UCS def\n/CMapType 2 def\n"
      "1 begincodespacerange\n<0000> <FFFF>\nendcodespacerange\n";
  constexpr std::size_t most_in_group = 100;
  std::size_t done = 0;
  for (const auto& [character, code] : codes_) {
    if (done % most_in_group == 0) {
      map += concat(std::min(codes_.size() - done, most_in_group), " beginbfchar\n");
    }
    const std::string utf16 = character < 0x10000 ? hex(character)
                                                  : hex(0xD800 + ((character - 0x10000) >> 10)) +
                                                        hex(0xDC00 + (character & 0x3FF));
    map += concat('<', hex(code), "> <", utf16, ">\n");
    ++done;
    if (done % most_in_group == 0 || done == codes_.size()) map += "endbfchar\n";
  }
  return map + "endcmap\nCMapName currentdict/CMap defineresource pop\nend\nend\n";
}

std::string HiddenFont::glyph_map() const {
  std::string map = words({0});
  for (std::size_t count = 0; count < codes_.size(); ++count) map += words({1});
  return map;
}

std::string HiddenFont::true_type_file() {
  // PDFium passes over text whose shapes have no extent, so the glyph is a rectangle.
  const std::string box = words({0, descent, width, ascent});
  const std::string glyph = words({1}) + box + words({3, 0, 0x0101, 0x0101}) +
                            words({0, 0, width, 0}) + words({descent, 1000, 0, -1000}) + words({0});
  const std::map<std::string_view, std::string> tables{
      {"glyf", glyph},
      {"head", words({1, 0, 1, 0, 0, 0, 0x5F0F, 0x3CF5, 3, 1000}) + std::string(16, '\0') + box +
                   words({0, 1, 2, 0, 0})},
      {"hhea", words({1, 0, ascent, descent, 0, width, 0, 0, width, 1, 0, 0, 0, 0, 0, 0, 0, 2})},
      {"hmtx", words({width, 0, width, 0})},
      {"loca", words({0, 0, static_cast<int>(glyph.size() / 2)})},
      {"maxp", words({1, 0, 2, 4, 1, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0})},
      {"name", words({0, 0, 6})},
      {"post", words({3, 0}) + std::string(28, '\0')}};
  std::string directory = words({1, 0, 8, 128, 3, 0});
  std::string data;
  std::size_t head = 0;
  for (const auto& [name, table] : tables) {
    const std::size_t offset = 12 + 16 * tables.size() + data.size();
    if (name == "head") head = offset;
    directory +=
        concat(name, long_word(checksum(table)), long_word(offset), long_word(table.size()));
    data += table;
    data.resize((data.size() + 3) / 4 * 4);
  }
  std::string file = directory + data;
  return file.replace(head + 8, 4, long_word(0xB1B0AFBA - checksum(file)));
}

}  // namespace mortar::detail
