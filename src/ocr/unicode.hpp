#pragma once

#include "support/utf8.hpp"

namespace mortar::ocr {

using detail::append_utf8;
using detail::decode_utf8;

/// Chinese and Japanese characters, which are written without spaces and each count as a word.
bool is_ideographic(char32_t code);
/// Scripts without spaces between words, and the marks that are used with them.
bool is_unspaced(char32_t code);
bool is_right_to_left(char32_t code);
bool is_digit(char32_t code);
/// Roughly: any letter of any script.
bool is_letter(char32_t code);

/// The ASCII form of a full-width character; any other is returned as it is.
char32_t narrowed(char32_t code);

}  // namespace mortar::ocr
