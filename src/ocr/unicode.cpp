#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

bool within(char32_t code, char32_t first, char32_t last) { return code >= first && code <= last; }

}  // namespace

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
