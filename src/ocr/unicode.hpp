#pragma once

#include <string>
#include <string_view>

namespace mortar::ocr {

/// Each byte that is not part of valid UTF-8 becomes U+FFFD.
std::u32string decode_utf8(std::string_view text);
void append_utf8(std::string& text, char32_t code);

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
