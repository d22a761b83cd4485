#include "ocr/phrases.hpp"

#include <algorithm>

#include "ocr/unicode.hpp"

namespace mortar::ocr {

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

bool is_bullet(char32_t code) {
  return std::u32string_view(U"•·●○◦▪■□‣⁃∙・►▶➢✓☐。").find(code) != std::u32string_view::npos;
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

void join_line(std::u32string& text, std::u32string_view line) {
  if (!text.empty() && !line.empty()) {
    const bool ends_in_hyphen = text.size() > 1 &&
                                (text.back() == '-' || text.back() == U'\u00AD') &&
                                text[text.size() - 2] != ' ';
    if (ends_in_hyphen) {
      // In a word that has other hyphens, as in state-of-the-art, this one belongs too.
      const std::u32string word =
          text.substr(text.rfind(' ') + 1) + std::u32string(line.substr(0, line.find(' ')));
      if (is_letter(text[text.size() - 2]) && is_lower_case(line[0]) &&
          std::ranges::count(word, '-') <= 1) {
        text.pop_back();
      }
    } else if (!is_unspaced(text.back()) && !is_unspaced(line[0])) {
      text += ' ';
    }
  }
  text += line;
}

}  // namespace mortar::ocr
