#include "ocr/unicode.hpp"

#include <unicode/ubidi.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <memory>
#include <new>

namespace mortar::ocr {
namespace {

UChar32 point(char32_t code) { return static_cast<UChar32>(code); }

bool is_in(char32_t code, std::uint32_t categories) {
  return (U_GET_GC_MASK(point(code)) & categories) != 0;
}

bool is_used_by(char32_t code, std::initializer_list<UScriptCode> scripts) {
  return std::ranges::any_of(
      scripts, [&](UScriptCode script) { return uscript_hasScript(point(code), script) != 0; });
}

/// One unit of UTF-16 that is ordered as the character is, so that indices stay those of the text.
char16_t stand_in(char32_t code) {
  if (code > 0xFFFF) return is_right_to_left(code) ? u'\u05D0' : is_letter(code) ? u'a' : u'*';
  return u_charDirection(point(code)) == U_BLOCK_SEPARATOR ? u' ' : static_cast<char16_t>(code);
}

std::vector<Reordered> reordered(std::u32string_view text, bool runs_left,
                                 UBiDiReorderingMode mode) {
  std::u16string units(text.size(), 0);
  std::ranges::transform(text, units.begin(), stand_in);
  const std::unique_ptr<UBiDi, decltype(&ubidi_close)> bidi(ubidi_open(), ubidi_close);
  UErrorCode status = U_ZERO_ERROR;
  ubidi_setReorderingMode(bidi.get(), mode);
  ubidi_setPara(bidi.get(), units.data(), static_cast<std::int32_t>(units.size()),
                runs_left ? 1 : 0, nullptr, &status);
  std::vector<std::int32_t> indices(text.size());
  if (!text.empty()) ubidi_getVisualMap(bidi.get(), indices.data(), &status);
  if (U_FAILURE(status) != 0) throw std::bad_alloc();
  std::vector<Reordered> result;
  result.reserve(text.size());
  for (const std::int32_t index : indices) {
    const bool is_mirrored = ubidi_getLevelAt(bidi.get(), index) % 2 == 1;
    const UChar32 code = point(text[index]);
    result.push_back({static_cast<std::size_t>(index),
                      static_cast<char32_t>(is_mirrored ? u_charMirror(code) : code)});
  }
  return result;
}

std::u32string codes_of(const std::vector<Reordered>& characters) {
  std::u32string codes;
  for (const Reordered& character : characters) codes += character.code;
  return codes;
}

}  // namespace

bool is_ideographic(char32_t code) {
  return code >= 0x2E80 && is_in(code, U_GC_L_MASK | U_GC_NL_MASK) &&
         is_used_by(code, {USCRIPT_HAN, USCRIPT_HIRAGANA, USCRIPT_KATAKANA, USCRIPT_BOPOMOFO});
}

bool is_unspaced(char32_t code) {
  if (code < 0x80) return false;
  const UBlockCode block = ublock_getCode(point(code));
  return block == UBLOCK_CJK_SYMBOLS_AND_PUNCTUATION || block == UBLOCK_KATAKANA ||
         block == UBLOCK_HALFWIDTH_AND_FULLWIDTH_FORMS || is_ideographic(code) ||
         block == UBLOCK_THAI || block == UBLOCK_LAO || block == UBLOCK_KHMER ||
         block == UBLOCK_MYANMAR || block == UBLOCK_TIBETAN;
}

bool is_right_to_left(char32_t code) {
  const UCharDirection direction = u_charDirection(point(code));
  return direction == U_RIGHT_TO_LEFT || direction == U_RIGHT_TO_LEFT_ARABIC;
}

bool is_digit(char32_t code) { return is_in(code, U_GC_ND_MASK); }
bool is_letter(char32_t code) { return is_in(code, U_GC_L_MASK | U_GC_M_MASK); }
bool is_lower_case(char32_t code) { return is_in(code, U_GC_LL_MASK); }
bool is_upper_case(char32_t code) { return is_in(code, U_GC_LU_MASK | U_GC_LT_MASK); }
bool is_space(char32_t code) { return u_isspace(point(code)) != 0; }

char32_t narrowed(char32_t code) {
  return code >= U'！' && code <= U'～' ? code - U'！' + '!' : code;
}

bool is_mostly_right_to_left(std::u32string_view text) {
  std::ptrdiff_t balance = 0;
  for (const char32_t code : text) {
    if (is_in(code, U_GC_L_MASK)) balance += is_right_to_left(code) ? 1 : -1;
  }
  return balance > 0;
}

std::vector<Reordered> reading_order_of(std::u32string_view shown) {
  const bool runs_left = is_mostly_right_to_left(shown);
  // The algorithm has no exact inverse, so the answer is one that it would show as it was seen.
  for (const UBiDiReorderingMode mode :
       {UBIDI_REORDER_INVERSE_LIKE_DIRECT, UBIDI_REORDER_INVERSE_FOR_NUMBERS_SPECIAL,
        UBIDI_REORDER_INVERSE_NUMBERS_AS_L}) {
    std::vector<Reordered> read = reordered(shown, runs_left, mode);
    if (codes_of(shown_order_of(codes_of(read), runs_left)) == shown) return read;
  }
  return reordered(shown, runs_left, UBIDI_REORDER_INVERSE_LIKE_DIRECT);
}

std::vector<Reordered> shown_order_of(std::u32string_view read, bool runs_left) {
  return reordered(read, runs_left, UBIDI_REORDER_DEFAULT);
}

}  // namespace mortar::ocr
