#include "ocr/spaces.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

/// Where two glyphs meet.
struct Joint {
  char32_t before;
  char32_t after;
  float probability;  ///< Of a space, to the model.
  float gap;          ///< In the line's heights.
  float advance;
  bool is_in_code = false;

  bool was_read() const { return probability == 1; }
  int count(std::u32string_view codes) const {
    return (codes.find(before) != codes.npos) + (codes.find(after) != codes.npos);
  }
};

float lower_median(std::vector<Joint> joints, float Joint::* measure) {
  const auto middle = joints.begin() + (std::ssize(joints) - 1) / 2;
  std::ranges::nth_element(joints, middle, {}, measure);
  return *middle.*measure;
}

/// Latin, Greek, Cyrillic or Armenian.
bool is_alphabetic(char32_t code) { return is_letter(code) && code < 0x590; }

bool joins_letters(const Joint& joint) {
  return is_alphabetic(joint.before) && is_alphabetic(joint.after);
}

bool joins_digits(const Joint& joint) { return is_digit(joint.before) && is_digit(joint.after); }

/// An address, a path or a hash.
bool is_code(std::span<const Joint> joints) {
  std::u32string text{joints[0].before};
  int changes = 0;
  for (const Joint& joint : joints) {
    text += joint.after;
    changes += is_digit(joint.before) != is_digit(joint.after) && joint.count(U"-") == 0;
  }
  const auto has = [&](const char32_t* part, std::size_t from = 0) {
    return text.find(part, from) != text.npos;
  };
  const bool is_hash =
      changes >= 4 && text.find_first_not_of(U"0123456789abcdefABCDEF-") == text.npos;
  const bool is_mail = has(U"@", 1) && has(U".", text.find('@')) && is_letter(text.back());
  return is_hash || is_mail || has(U"://") || has(U"www.") || (text[0] == '/' && has(U"/", 2));
}

/// Capitals and digits in groups, as in an invoice's or a part's number.
bool is_reference(std::span<const Joint> joints) {
  const auto count = [&](auto is_of_kind) {
    return std::ranges::count_if(joints, is_of_kind, &Joint::before) +
           is_of_kind(joints.back().after);
  };
  const auto capitals = count([](char32_t code) { return code >= 'A' && code <= 'Z'; });
  const auto digits = count(is_digit);
  const auto separators = count([](char32_t code) { return code == '-' || code == '/'; });
  return capitals > 0 && digits > 1 && separators > 0 &&
         capitals + digits + separators == std::ssize(joints) + 1;
}

std::vector<Joint> joints_of(std::span<const Glyph> glyphs, std::span<const Gap> gaps,
                             float height) {
  std::vector<Joint> joints;
  for (std::size_t index = 0; index < gaps.size(); ++index) {
    const Glyph& next = glyphs[index + 1];
    joints.push_back({glyphs[index].text.back(), next.text[0], next.space_before,
                      gaps[index].width() / height, next.x - glyphs[index].x});
  }
  for (auto first = joints.begin(); first != joints.end();) {
    const auto last = std::find_if(first, joints.end(), std::mem_fn(&Joint::was_read));
    if (first != last && is_code({first, last}))
      std::for_each(first, last, [](Joint& joint) { joint.is_in_code = true; });
    // A lost space may have joined a label to the number, so only its separators are trusted.
    if (first != last && is_reference({first, last}))
      std::for_each(first, last, [](Joint& joint) { joint.is_in_code |= joint.count(U"-/") > 0; });
    first = last == joints.end() ? last : last + 1;
  }
  return joints;
}

/// A logistic regression, fitted to receipts and to rendered prose and codes, read by v4 and v6.
float chance_of_space(const Joint& joint, float usual_gap, float usual_advance) {
  // The ink of an underscore lies below the band in which gaps are measured.
  if (is_unspaced(joint.before) || is_unspaced(joint.after) || joint.count(U"_") > 0) return 0;
  const float excess = joint.gap - usual_gap;
  const bool continues_code = joint.is_in_code && (joint.probability < 0.2F || excess < 0.2F);
  const bool is_in_number =
      joint.count(U".,") == 1 && (is_digit(joint.before) || is_digit(joint.after));
  // In fixed-width type, narrow characters leave a gap beside them that is no space.
  const float odds = 0.8F * std::log(std::max(joint.probability, 1e-5F)) +
                     11.0F * (std::min(excess, 0.35F) + std::max(excess - 1, 0.0F)) +
                     1.35F * std::min(joint.advance / usual_advance, 3.0F) -
                     0.85F * joint.count(U".,:;'!|1ilI()") - 1.85F * joint.count(U"-/") -
                     1.9F * joins_letters(joint) - 0.8F * is_in_number - 4.1F * continues_code +
                     0.25F;
  return 1 / (1 + std::exp(-odds));
}

/// Where all characters stand apart, the model wavers at each gap. Gaps of one width are then all
/// spaces or none: letters make a word unless the model parts them all, and digits make a number
/// unless it parts some. Only a gap that stands out lies between words.
void settle_even_gaps(const std::vector<Joint>& joints, float usual_gap, float threshold,
                      std::vector<bool>& spaces) {
  const auto letters = std::ranges::count_if(joints, joins_letters);
  const bool is_number = std::ranges::all_of(joints, joins_digits);
  if (is_number ? joints.size() < 2 : letters < 3 || 2 * letters < std::ssize(joints)) return;
  const float least = std::max(is_number ? 0.25F : 0.15F, 0.4F * usual_gap);
  if (std::ranges::any_of(joints, [&](const Joint& joint) { return joint.gap < least; })) return;

  const auto stands_out = [&](const Joint& joint) { return joint.gap > 1.7F * usual_gap; };
  const auto parts = [&](const Joint& joint) { return joint.was_read() && !stands_out(joint); };
  const auto joins = [&](const Joint& joint) { return !joint.was_read() && !stands_out(joint); };
  const auto counts_up = [](const Joint& joint) { return joint.after == joint.before + 1; };
  const bool are_apart = is_number || std::ranges::all_of(joints, counts_up)
                             ? std::ranges::any_of(joints, parts)
                             : std::ranges::none_of(joints, joins);
  for (std::size_t index = 0; index < joints.size(); ++index) {
    const Joint& joint = joints[index];
    if (are_apart || stands_out(joint)) {
      if (threshold < 1 && (are_apart || joint.probability > 0.02F)) spaces[index] = true;
    } else if (joins_letters(joint) || joins_digits(joint) || !joint.was_read()) {
      spaces[index] = false;
    }
  }
}

}  // namespace

std::vector<bool> find_spaces(std::span<const Glyph> glyphs, std::span<const Gap> gaps,
                              float height, float threshold) {
  if (gaps.empty()) return {};
  const std::vector<Joint> joints = joints_of(glyphs, gaps, height);
  const float usual_gap = lower_median(joints, &Joint::gap);
  const float usual_advance = std::max(lower_median(joints, &Joint::advance), 1.0F);
  std::vector<bool> spaces;
  spaces.reserve(joints.size());
  for (const Joint& joint : joints) {
    spaces.push_back(joint.was_read() ||
                     chance_of_space(joint, usual_gap, usual_advance) > threshold);
  }
  settle_even_gaps(joints, usual_gap, threshold, spaces);
  return spaces;
}

}  // namespace mortar::ocr
