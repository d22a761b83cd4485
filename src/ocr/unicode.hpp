#pragma once

#include <vector>

#include "support/utf8.hpp"

// The properties of characters and the bidirectional algorithm come from ICU.

namespace mortar::ocr {

using detail::append_utf8;
using detail::decode_utf8;

/// Chinese and Japanese characters, which are written without spaces and each count as a word.
bool is_ideographic(char32_t code);
/// Scripts without spaces between words, and the marks that are used with them.
bool is_unspaced(char32_t code);
bool is_right_to_left(char32_t code);
bool is_digit(char32_t code);
/// A letter of any script, or a mark that combines with one.
bool is_letter(char32_t code);
bool is_lower_case(char32_t code);
bool is_upper_case(char32_t code);
bool is_space(char32_t code);

/// The ASCII form of a full-width character; any other is returned as it is.
char32_t narrowed(char32_t code);

/// Whether more of the letters run to the left than to the right.
bool is_mostly_right_to_left(std::u32string_view text);

struct Reordered {
  /// Where the character was.
  std::size_t index;
  /// It, or its mirror image: in right-to-left text, a bracket that looks like ) opens.
  char32_t code;
};

/// The characters of a line as they are read, given them from left to right.
std::vector<Reordered> reading_order_of(std::u32string_view shown);
/// The reverse, for a line that runs to the left or not.
std::vector<Reordered> shown_order_of(std::u32string_view read, bool runs_left);

inline std::string encode_utf8(std::u32string_view codes) {
  std::string text;
  for (const char32_t code : codes) append_utf8(text, code);
  return text;
}

}  // namespace mortar::ocr
