#include "ocr/phrases.hpp"

#include <algorithm>

#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

/// Joins the phrases of a row of evenly spaced words that is flush with a line of prose next to it.
void join_if_flush(Row& row, const Row& prose) {
  const float height = row.line_height;
  if (row.phrases.size() < 2 || prose.phrases.size() > 1 || prose.width() < 10 * height ||
      std::abs(row.level - prose.level) > 1.7F * height ||
      std::abs(row.right - prose.right) > 0.5F * height ||
      std::abs(row.left - prose.left) > 2.5F * height) {
    return;
  }
  Phrase whole;
  for (const Phrase& phrase : row.phrases) whole.add(phrase);
  std::vector<float> gaps;
  for (std::size_t index = 1; index < whole.words.size(); ++index)
    gaps.push_back(whole.words[index].left - whole.words[index - 1].right);
  const auto [narrowest, widest] = std::ranges::minmax(gaps);
  const auto numbers = std::ranges::count_if(whole.words, [](const PlacedWord& word) {
    return std::ranges::none_of(word.text, is_letter);
  });
  if (widest < 1.5F * narrowest + 0.5F * height && widest < 0.5F * row.width() &&
      3 * numbers <= std::ssize(whole.words)) {
    row.phrases = {whole};
  }
}

}  // namespace

void Phrase::add(const PlacedWord& word) {
  Bounds::add(word);
  words.push_back(word);
}

void Phrase::add(const Phrase& other) {
  for (const PlacedWord& word : other.words) add(word);
}

std::u32string Phrase::text() const {
  std::u32string text;
  for (auto first = words.begin(); first != words.end();) {
    const auto last = std::find_if(
        first, words.end(), [&](const PlacedWord& word) { return word.line != first->line; });
    // Within a line, the order of reading is not always that of the places.
    std::vector<const PlacedWord*> read;
    for (; first != last; ++first) read.push_back(&*first);
    std::ranges::sort(read, {}, &PlacedWord::index);
    for (const PlacedWord* word : read) {
      const bool is_apart =
          word == read[0] ? !text.empty() && !is_unspaced(text.back()) : word->follows_space;
      if (is_apart) text += ' ';
      text += word->text;
    }
  }
  return text;
}

std::vector<PlacedWord> place_words(const Line& line, std::size_t index,
                                    const ReadingFrame& frame) {
  std::vector<PlacedWord> words;
  std::string_view rest = line.text;
  for (const Word& word : line.words) {
    const bool follows_space = rest.starts_with(' ');
    rest.remove_prefix(std::min(rest.size(), (follows_space ? 1 : 0) + word.text.size()));
    words.push_back(
        {frame.place_of(word.box), decode_utf8(word.text), index, words.size(), follows_space});
  }
  return words;
}

Row make_row(std::vector<PlacedWord> words) {
  std::ranges::sort(words, {}, &PlacedWord::centre);
  Row row;
  std::vector<float> levels;
  std::vector<float> heights;
  for (const PlacedWord& word : words) {
    const PlacedWord* last = row.phrases.empty() ? nullptr : &row.phrases.back().words.back();
    // A detector ends its lines at gaps that are narrower than the widest spaces within them.
    const float widest = last != nullptr && last->line == word.line ? 1.0F : 0.6F;
    if (last == nullptr ||
        word.left - last->right > widest * std::min(word.height(), last->height())) {
      row.phrases.emplace_back();
    }
    row.phrases.back().add(word);
    row.add(word);
    levels.push_back(word.middle());
    heights.push_back(word.height());
  }
  row.level = median(levels);
  row.line_height = median(heights);
  return row;
}

void join_justified(std::span<Row> rows) {
  for (std::size_t index = 1; index < rows.size(); ++index)
    join_if_flush(rows[index], rows[index - 1]);
  for (std::size_t index = rows.size(); index > 1; --index)
    join_if_flush(rows[index - 2], rows[index - 1]);
}

bool is_check_mark(char32_t code) {
  return std::u32string_view(U"✓✔✗✘□☐☑☒").find(code) != std::u32string_view::npos;
}

bool is_bullet(char32_t code) {
  return is_check_mark(code) ||
         std::u32string_view(U"•·●○◦▪■‣⁃∙・►▶➢。").find(code) != std::u32string_view::npos;
}

bool is_list_marker(std::u32string_view word) {
  if (word.size() == 1) {
    return is_bullet(word[0]) || std::u32string_view(U"-–—*").find(word[0]) != word.npos;
  }
  const char32_t end = narrowed(word.back());
  if (end != '.' && end != ')' && end != U'、') return false;
  word.remove_suffix(1);
  if (end == ')' && narrowed(word[0]) == '(') word.remove_prefix(1);
  if (word.empty()) return false;
  if (std::ranges::all_of(word, is_digit)) return word.size() <= 2;
  // A capital with a full stop is more often an initial.
  if (word.size() == 1) return is_lower_case(word[0]) || (is_upper_case(word[0]) && end == ')');
  return word.size() <= 4 && word.find_first_not_of(U"ivx") == word.npos;
}

LineJoiner::LineJoiner(const std::vector<Line>& lines) {
  const auto is_in_word = [](char32_t code) { return is_letter(code) || code == '-'; };
  for (const Line& line : lines) {
    const std::u32string text = decode_utf8(line.text);
    for (auto end = text.begin(); end != text.end();) {
      const auto start = std::find_if(end, text.end(), is_in_word);
      end = std::find_if_not(start, text.end(), is_in_word);
      words_.emplace(start, end);
    }
  }
}

bool LineJoiner::is_compound(const std::u32string& first, const std::u32string& second) const {
  if (words_.contains(first + second)) return false;
  // Short words are syllables too, and the second starts a line, where it has been counted once.
  return words_.contains(first + U'-' + second) ||
         (std::min(first.size(), second.size()) >= 4 && words_.contains(first) &&
          words_.count(second) > 1);
}

void LineJoiner::join(std::u32string& text, std::u32string_view line) const {
  if (!text.empty() && !line.empty()) {
    const bool ends_in_hyphen = text.size() > 1 &&
                                (text.back() == '-' || text.back() == U'\u00AD') &&
                                text[text.size() - 2] != ' ';
    if (ends_in_hyphen) {
      // In a word that has other hyphens, as in state-of-the-art, this one belongs too.
      const std::u32string word =
          text.substr(text.rfind(' ') + 1) + std::u32string(line.substr(0, line.find(' ')));
      const std::u32string first(std::find_if_not(text.rbegin() + 1, text.rend(), is_letter).base(),
                                 text.end() - 1);
      const std::u32string second(line.begin(), std::ranges::find_if_not(line, is_letter));
      if (!first.empty() && is_lower_case(line[0]) && std::ranges::count(word, '-') <= 1 &&
          !is_compound(first, second)) {
        text.pop_back();
      }
    } else if (!is_unspaced(text.back()) && !is_unspaced(line[0])) {
      text += ' ';
    }
  }
  text += line;
}

}  // namespace mortar::ocr
