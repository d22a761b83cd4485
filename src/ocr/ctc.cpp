#include "ocr/ctc.hpp"

#include <algorithm>

#include "ocr/argmax.hpp"
#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

bool look_alike(const std::u32string& read, const std::u32string& other) {
  if (read.size() != 1 || other.size() != 1) return false;
  const char32_t first = narrowed(read[0]);
  const char32_t second = other[0];
  if (first < 0x80 && is_letter(first) && (first ^ 0x20) == second) return true;
  for (const std::u32string_view group : {U"0OoDQ〇", U"1Il|i", U"2Zz", U"5Ss", U"8B", U"-—–一"}) {
    if (group.find(first) != group.npos && group.find(second) != group.npos) return true;
  }
  return first == second;
}

struct Choice {
  int label;
  float probability;
};

/// Masking alone would mostly leave the blank as the best class, and delete an O that is a 0.
Choice best_allowed(std::span<const float> step, int read, const Dictionary& dictionary,
                    std::span<const int> allowed) {
  Choice best{Dictionary::blank, std::max(step[Dictionary::blank], 0.02F)};
  for (const int label : allowed) {
    const bool alike = look_alike(dictionary[read], dictionary[label]);
    const float probability = step[label] + (alike ? step[read] : 0);
    if (probability > best.probability) best = {label, probability};
  }
  return best;
}

/// O and 0, or I, l and 1: the likeliest one of the other kind, if the model gives it a chance.
char32_t twin_of(std::span<const float> step, int label, const Dictionary& dictionary,
                 std::span<const int> allowed) {
  const std::u32string& text = dictionary[label];
  char32_t twin = 0;
  float to_beat = 0.05F;
  for (const int other : dictionary.confusable()) {
    const char32_t code = dictionary[other][0];
    if (step[other] > to_beat && is_digit(code) != is_digit(text[0]) &&
        look_alike(text, dictionary[other]) &&
        (allowed.empty() || std::ranges::binary_search(allowed, other))) {
      twin = code;
      to_beat = step[other];
    }
  }
  return twin;
}

bool is_blank(const std::u32string& text) {
  return !text.empty() && text.find_first_not_of(U" \t\u00A0\u3000") == std::u32string::npos;
}

}  // namespace

std::vector<Glyph> decode_ctc(std::span<const float> steps, const Dictionary& dictionary,
                              std::span<const int> allowed, float first_x, float step_width) {
  std::vector<Glyph> glyphs;
  const std::size_t class_count = dictionary.size();
  int previous = Dictionary::blank;
  float space = 0;
  // Look-alikes next to a letter that had to be dropped belong to a word, not to a number.
  std::size_t replacements_begin = 0;
  bool lost_letter = false;
  const auto end_replacements = [&] {
    if (lost_letter && replacements_begin < glyphs.size()) {
      space = std::max(space, glyphs[replacements_begin].space_before);
      glyphs.resize(replacements_begin);
      previous = Dictionary::blank;
    }
    lost_letter = false;
  };
  for (std::size_t index = 0; index < steps.size() / class_count; ++index) {
    const std::span<const float> step = steps.subspan(index * class_count, class_count);
    const int read = step[Dictionary::blank] > 0.5F ? Dictionary::blank : argmax(step);
    Choice choice{read, step[read]};
    if (is_blank(dictionary[read])) {
      space = 1;
      choice.label = Dictionary::blank;
    } else if (read != Dictionary::blank && !allowed.empty() &&
               !std::ranges::binary_search(allowed, read)) {
      choice = best_allowed(step, read, dictionary, allowed);
      lost_letter |=
          choice.label == Dictionary::blank && std::ranges::any_of(dictionary[read], is_letter);
    }
    const bool ends_replacements =
        read != Dictionary::blank && (is_blank(dictionary[read]) || choice.label == read);
    if (ends_replacements) end_replacements();

    if (dictionary[choice.label].empty()) {
      space = std::max(space, step[dictionary.space()]);
    } else if (choice.label == previous) {
      glyphs.back().x += step_width / 2;
      glyphs.back().score = std::max(glyphs.back().score, choice.probability);
    } else {
      glyphs.push_back({dictionary[choice.label], first_x + index * step_width, choice.probability,
                        space, twin_of(step, choice.label, dictionary, allowed)});
      space = 0;
    }
    if (ends_replacements) replacements_begin = glyphs.size();
    previous = choice.label;
  }
  end_replacements();
  return glyphs;
}

}  // namespace mortar::ocr
