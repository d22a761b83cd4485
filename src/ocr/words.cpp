#include "ocr/words.hpp"

#include <algorithm>

#include "ocr/geometry.hpp"
#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

/// A glyph or a space, and the columns that it covers.
struct Cell {
  std::u32string text;
  float score;
  int begin;
  int end;
  char32_t twin = 0;

  bool is_space() const { return text == U" "; }
};

float lower_median(std::vector<float> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// Recognisers trained on Chinese give full-width punctuation in any text.
void narrow_punctuation(std::vector<Glyph>& glyphs) {
  const auto is_wide = [](const Glyph& glyph) { return is_ideographic(glyph.text[0]); };
  if (std::ranges::any_of(glyphs, is_wide)) return;
  for (Glyph& glyph : glyphs) {
    for (char32_t& code : glyph.text) code = narrowed(code);
  }
}

/// In fixed-width type these leave a gap beside them that is no space.
int narrowness(const Glyph& glyph) {
  return std::u32string_view(U".,:;'!|1ilI()").find(glyph.text[0]) != std::u32string_view::npos;
}

/// Whether a space follows each glyph but the last. `height` is the line's, in columns.
std::vector<bool> find_spaces(const std::vector<Glyph>& glyphs, const std::vector<Gap>& gaps,
                              float height, float threshold) {
  std::vector<float> widths;
  std::vector<float> advances;
  for (std::size_t index = 0; index < gaps.size(); ++index) {
    widths.push_back(gaps[index].width() / height);
    advances.push_back(glyphs[index + 1].x - glyphs[index].x);
  }
  const float usual_width = lower_median(widths);
  const float usual_advance = std::max(lower_median(advances), 1.0F);

  std::vector<bool> spaces;
  for (std::size_t index = 0; index < gaps.size(); ++index) {
    const Glyph& glyph = glyphs[index];
    const Glyph& next = glyphs[index + 1];
    // A logistic regression, fitted to receipts, scans and rendered text read by v4 and v6.
    const float odds = 0.8F * std::log(std::max(next.space_before, 1e-5F)) +
                       11.5F * (widths[index] - usual_width) +
                       2.0F * std::min(advances[index] / usual_advance, 3.0F) -
                       0.8F * (narrowness(glyph) + narrowness(next)) - 0.8F;
    const bool unspaced = is_unspaced(glyph.text.back()) || is_unspaced(next.text[0]);
    spaces.push_back(next.space_before == 1 ||
                     (!unspaced && 1 / (1 + std::exp(-odds)) > threshold));
  }
  return spaces;
}

std::vector<Cell> make_cells(const std::vector<Glyph>& glyphs, const Ink& ink, float height,
                             float space_threshold) {
  std::vector<Gap> gaps;
  for (std::size_t index = 1; index < glyphs.size(); ++index) {
    gaps.push_back(ink.widest_gap(glyphs[index - 1].x, glyphs[index].x));
  }
  const std::vector<bool> spaces = find_spaces(glyphs, gaps, height, space_threshold);
  const auto margin = [&](float from, float to, int edge) {
    const Gap gap = ink.widest_gap(from, to);
    return gap.width() > 0 && (gap.begin == edge || gap.end == edge) ? gap : Gap{edge, edge};
  };

  std::vector<Cell> cells;
  Gap before = margin(0, 1, 0);
  for (std::size_t index = 0; index < glyphs.size(); ++index) {
    const bool is_last = index == gaps.size();
    const Gap after = is_last ? margin(ink.width() - 1, ink.width(), ink.width()) : gaps[index];
    const int x = std::min(static_cast<int>(glyphs[index].x), ink.width() - 1);
    cells.push_back({glyphs[index].text, glyphs[index].score, std::min(before.end, x),
                     std::max(after.begin, x + 1), glyphs[index].twin});
    if (!is_last && spaces[index]) cells.push_back({U" ", 1, after.begin, after.end});
    before = after;
  }
  return cells;
}

/// Where the model wavers between a letter and a digit, the neighbours decide: LOT, but 2015.
void settle_twins(std::vector<Cell>& cells) {
  const auto kind_at = [&](std::size_t index) {
    const char32_t code = index < cells.size() ? cells[index].text[0] : U' ';
    if (is_digit(code)) return 1;
    return is_letter(code) && !is_ideographic(code) ? -1 : 0;
  };
  for (std::size_t index = 0; index < cells.size(); ++index) {
    Cell& cell = cells[index];
    if (cell.twin == 0) continue;
    const int before = kind_at(index - 1);
    // A number often starts a word (1st, 5kg) and a letter often starts a code (S2041).
    if (before == 0) continue;
    const int after = kind_at(index + 1);
    const bool is_outvoted = before == -kind_at(index) && after != kind_at(index);
    // At the end of a word there is one witness only, and codes end in digits too (A1, B5).
    const bool is_round =
        cell.twin == 'O' || cell.twin == 'o' || cell.twin == '0' || cell.twin == 'l';
    if (is_outvoted && (after != 0 || is_round)) cell.text = {cell.twin};
  }
}

/// Reverses a mostly right-to-left line, except for its numbers and left-to-right phrases.
void restore_reading_order(std::vector<Cell>& cells) {
  const auto runs_left = [](const Cell& cell) { return is_right_to_left(cell.text[0]); };
  const auto is_latin = [&](const Cell& cell) {
    return is_letter(cell.text[0]) && !runs_left(cell);
  };
  const auto runs_right = [&](const Cell& cell) {
    return is_latin(cell) || is_digit(cell.text[0]);
  };
  const auto leftward_count = std::ranges::count_if(cells, runs_left);
  if (leftward_count == 0) return;

  // Reverses each stretch from one `member` to the last that comes before an `outsider`.
  const auto reverse_stretches = [&](const auto& member, const auto& outsider) {
    auto first = std::find_if(cells.begin(), cells.end(), member);
    while (first != cells.end()) {
      auto last = std::find_if(first, cells.end(), outsider);
      while (!member(*(last - 1))) --last;
      std::reverse(first, last);
      first = std::find_if(last, cells.end(), member);
    }
  };
  if (leftward_count < std::ranges::count_if(cells, is_latin)) {
    return reverse_stretches(runs_left, runs_right);
  }
  std::ranges::reverse(cells);
  reverse_stretches(runs_right, runs_left);
}

Word make_word(std::span<const Cell> cells, const Box& box, float columns) {
  Word word;
  int begin = cells[0].begin;
  int end = cells[0].end;
  for (const Cell& cell : cells) {
    for (const char32_t code : cell.text) append_utf8(word.text, code);
    word.score += cell.score / cells.size();
    begin = std::min(begin, cell.begin);
    end = std::max(end, cell.end);
  }
  word.box = slice(box, begin / columns, end / columns);
  return word;
}

}  // namespace

Line make_line(std::vector<Glyph> glyphs, const Ink& ink, const Box& box, float space_threshold) {
  Line line{.box = box};
  if (glyphs.empty()) return line;
  for (const Glyph& glyph : glyphs) line.score += glyph.score;
  line.score /= glyphs.size();

  narrow_punctuation(glyphs);
  std::vector<Cell> cells = make_cells(glyphs, ink, ink.width() / aspect_of(box), space_threshold);
  settle_twins(cells);
  restore_reading_order(cells);

  const auto stands_alone = [](const Cell& cell) {
    return cell.is_space() || is_ideographic(cell.text[0]);
  };
  for (auto first = cells.begin(); first != cells.end();) {
    const auto last =
        stands_alone(*first) ? first + 1 : std::find_if(first, cells.end(), stands_alone);
    Word word = make_word({first, last}, box, ink.width());
    line.text += word.text;
    if (!first->is_space()) line.words.push_back(std::move(word));
    first = last;
  }
  return line;
}

}  // namespace mortar::ocr
