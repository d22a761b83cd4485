#pragma once

#include <span>
#include <vector>

#include "ocr/dictionary.hpp"

namespace mortar::ocr {

/// A character that the recogniser read.
struct Glyph {
  std::u32string text;
  float x = 0;  ///< Its middle, roughly, in the columns of the line's crop.
  float score = 0;
  /// The highest probability of a space since the last glyph; 1 if a space was read.
  float space_before = 0;
  /// The digit that a letter might well be instead, or the letter for a digit; 0 if there is none.
  char32_t twin = 0;
};

/// Greedy CTC decoding of one row of class probabilities for each step. The first step's middle is
/// at `first_x`. If `allowed` is not empty, other characters are replaced by those or dropped.
std::vector<Glyph> decode_ctc(std::span<const float> steps, const Dictionary& dictionary,
                              std::span<const int> allowed, float first_x, float step_width);

}  // namespace mortar::ocr
