#include "ocr/unicode.hpp"

#include <bit>

namespace mortar::ocr {
namespace {

bool within(char32_t code, char32_t first, char32_t last) { return code >= first && code <= last; }

/// The length of the valid sequence at the start of `text`, or 0.
std::size_t decode_one(std::string_view text, char32_t& code) {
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
  return within(code, smallest[size], 0x10FFFF) && !within(code, 0xD800, 0xDFFF) ? size : 0;
}

}  // namespace

std::u32string decode_utf8(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) {
    char32_t code = 0;
    const std::size_t size = decode_one(text, code);
    codes += size != 0 ? code : U'\uFFFD';
    text.remove_prefix(size != 0 ? size : 1);
  }
  return codes;
}

void append_utf8(std::string& text, char32_t code) {
  const int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr char32_t leads[] = {0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(leads[extra] | code >> (6 * extra));
  for (int index = extra - 1; index >= 0; --index) {
    text += static_cast<char>(0x80 | (code >> (6 * index) & 0x3F));
  }
}

bool is_ideographic(char32_t code) {
  return within(code, 0x2E80, 0x2FDF) || within(code, 0x3040, 0x312F) ||
         within(code, 0x3400, 0x9FFF) || within(code, 0xF900, 0xFAFF) ||
         within(code, 0x20000, 0x3FFFF);
}

bool is_unspaced(char32_t code) {
  const bool thai_to_burmese = within(code, 0x0E00, 0x109F);
  const bool khmer = within(code, 0x1780, 0x17FF);
  const bool wide_mark = within(code, 0x3000, 0x303F) || within(code, 0xFF00, 0xFF9F);
  return is_ideographic(code) || thai_to_burmese || khmer || wide_mark;
}

bool is_right_to_left(char32_t code) {
  return !is_digit(code) && (within(code, 0x0590, 0x08FF) || within(code, 0xFB1D, 0xFDFF) ||
                             within(code, 0xFE70, 0xFEFC));
}

bool is_digit(char32_t code) {
  return within(code, '0', '9') || within(code, 0x0660, 0x0669) || within(code, 0x06F0, 0x06F9);
}

bool is_letter(char32_t code) {
  const bool hangul = within(code, 0xAC00, 0xD7AF);
  return within(code | 0x20, 'a', 'z') || (within(code, 0xC0, 0x1FFF) && !is_digit(code)) ||
         hangul || is_ideographic(code) || is_right_to_left(code);
}

char32_t narrowed(char32_t code) { return within(code, 0xFF01, 0xFF5E) ? code - 0xFEE0 : code; }

}  // namespace mortar::ocr
