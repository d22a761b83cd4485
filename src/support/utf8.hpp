#pragma once

#include <bit>
#include <string>
#include <string_view>

namespace mortar::detail {

inline bool is_character(char32_t code) {
  return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

/// The length of the valid sequence at the start of `text`, or 0.
inline std::size_t decode_one(std::string_view text, char32_t& code) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t size = std::countl_one(lead);
  code = lead & (0x7F >> size);
  if (size == 0) return 1;
  if (size == 1 || size > 4 || size > text.size()) return 0;
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr char32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  return code >= smallest[size] && is_character(code) ? size : 0;
}

/// Each byte that is not part of valid UTF-8 becomes `invalid`.
inline std::u32string decode_utf8(std::string_view text, char32_t invalid = U'\uFFFD') {
  std::u32string codes;
  while (!text.empty()) {
    char32_t code = 0;
    const std::size_t size = decode_one(text, code);
    codes += size != 0 ? code : invalid;
    text.remove_prefix(size != 0 ? size : 1);
  }
  return codes;
}

inline void append_utf8(std::string& text, char32_t code) {
  const int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr char32_t leads[] = {0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(leads[extra] | code >> (6 * extra));
  for (int index = extra - 1; index >= 0; --index) {
    text += static_cast<char>(0x80 | (code >> (6 * index) & 0x3F));
  }
}

}  // namespace mortar::detail
