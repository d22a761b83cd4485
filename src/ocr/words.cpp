#include "ocr/words.hpp"

#include <algorithm>
#include <functional>

#include "ocr/geometry.hpp"
#include "ocr/spaces.hpp"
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

/// Recognisers trained on Chinese give full-width punctuation in any text.
void narrow_punctuation(std::vector<Glyph>& glyphs) {
  const auto is_wide = [](const Glyph& glyph) { return is_ideographic(glyph.text[0]); };
  if (std::ranges::any_of(glyphs, is_wide)) return;
  for (Glyph& glyph : glyphs) {
    for (char32_t& code : glyph.text) code = narrowed(code);
  }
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

/// A long run of hexadecimal digits, if O and l are taken for 0 and 1.
bool is_hash(std::span<const Cell> word) {
  const auto count = [&](std::u32string_view codes) {
    return std::ranges::count_if(
        word, [&](const Cell& cell) { return codes.find(cell.text[0]) != codes.npos; });
  };
  const auto digits = count(U"0123456789");
  const auto letters = std::max(count(U"abcdef"), count(U"ABCDEF"));
  const auto strangers = count(U"OoIl");
  return digits >= 6 && letters >= 4 && strangers <= 2 &&
         digits + letters + strangers + count(U"-") == std::ssize(word);
}

/// Where the model wavers between a letter and a digit, the neighbours decide: LOT, but 2015.
void settle_twins_in(std::span<Cell> word) {
  if (is_hash(word)) {
    for (Cell& cell : word) {
      if (is_digit(cell.twin) && cell.text != U"B") cell.text = {cell.twin};
    }
    return;
  }
  const auto code_at = [&](std::size_t index) {
    return index < word.size() ? word[index].text[0] : U' ';
  };
  const auto kind_at = [&](std::size_t index) {
    if (is_digit(code_at(index))) return 1;
    return is_letter(code_at(index)) && !is_ideographic(code_at(index)) ? -1 : 0;
  };
  const auto is_separator = [&](std::size_t index) {
    return std::u32string_view(U"/._-").find(code_at(index)) != std::u32string_view::npos;
  };
  const auto starts_name = [&](std::size_t index) {
    std::size_t end = index + 1;
    while (kind_at(end) == -1) ++end;
    const bool is_in_path = code_at(index - 1) == '/' || code_at(index - 1) == '.';
    return is_in_path && kind_at(index - 2) == -1 && end > index + 2 && kind_at(end) == 0;
  };
  for (std::size_t index = 0; index < word.size(); ++index) {
    Cell& cell = word[index];
    if (cell.twin == 0) continue;
    const int before = kind_at(index - 1);
    const int after = kind_at(index + 1);
    const bool is_round =
        cell.twin == 'O' || cell.twin == 'o' || cell.twin == '0' || cell.twin == 'l';
    // A number often starts a word (1st, 5kg) and a letter a code (S2041), but in /var/log and
    // example.org a name goes on.
    if (before == 0 && is_round && kind_at(index) == 1 && starts_name(index))
      cell.text = {cell.twin};
    if (before == 0 || before == kind_at(index) || after == kind_at(index)) continue;
    // At the end of a word there is one witness only, and codes end in digits too (B5, pkg_v0).
    if (after != 0 || (is_round && (before == 1 || !is_separator(index - 2))))
      cell.text = {cell.twin};
  }
}

void settle_twins(std::vector<Cell>& cells) {
  for (auto first = cells.begin(); first != cells.end();) {
    const auto last = std::find_if(first, cells.end(), std::mem_fn(&Cell::is_space));
    settle_twins_in({first, last});
    first = last == cells.end() ? last : last + 1;
  }
}

void restore_reading_order(std::vector<Cell>& cells) {
  std::u32string shown;
  for (const Cell& cell : cells) shown += cell.text[0];
  if (std::ranges::none_of(shown, is_right_to_left)) return;
  std::vector<Cell> read;
  for (const auto& [index, code] : reading_order_of(shown)) {
    read.push_back(std::move(cells[index]));
    read.back().text[0] = code;
  }
  cells = std::move(read);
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

bool is_lone(const Line& line) { return decode_utf8(line.text).size() == 1; }

}  // namespace mortar::ocr
