#include "ocr/tsv.hpp"

#include "support/utf8.hpp"

namespace mortar::ocr {
namespace {

/// Drops the first character if it is one of these.
bool take(std::u32string_view& text, std::u32string_view choices) {
  if (text.empty() || choices.find(text.front()) == choices.npos) return false;
  text.remove_prefix(1);
  return true;
}

bool take_digits(std::u32string_view& text) {
  const std::size_t length = text.size();
  while (take(text, U"0123456789")) continue;
  return text.size() < length;
}

/// Such as -12, +.5, -1,234.50, -1e-3 and -5%.
bool is_signed_number(std::u32string_view text) {
  if (!take(text, U"+-")) return false;
  take(text, U".,");
  if (!take_digits(text)) return false;
  while (take(text, U".,")) {
    if (!text.empty() && !take_digits(text)) return false;
  }
  if (take(text, U"eE")) {
    take(text, U"+-");
    if (!take_digits(text)) return false;
  }
  take(text, U"%");
  return text.empty();
}

bool needs_apostrophe(std::u32string_view text) {
  // Text that starts with one gets a second, so that a program can always drop the first.
  if (take(text, U"'\t\r\n")) return true;
  // Some spreadsheets trim a cell first, and in East Asia take full-width signs too.
  while (take(text, U" \t\r\n\u00A0\u3000\uFEFF")) continue;
  if (text == U"-" || is_signed_number(text)) return false;
  return take(text, U"=+-@\uFF1D\uFF0B\uFF0D\uFF20");
}

}  // namespace

std::string tsv_field(std::string_view text) {
  const std::u32string codes = detail::decode_utf8(text);
  std::string field = needs_apostrophe(codes) ? "'" : "";
  for (const char32_t code : codes) {
    if (code == '"') field += '"';
    detail::append_utf8(field, code);
  }
  return field.find_first_of("\"\t\r\n") == std::string::npos ? field : '"' + field + '"';
}

}  // namespace mortar::ocr
