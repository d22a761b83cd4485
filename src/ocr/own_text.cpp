#include "ocr/own_text.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include <mortar/ocr/reader.hpp>

#include "ocr/geometry.hpp"
#include "ocr/orientation.hpp"
#include "ocr/structure.hpp"
#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

/// A character, along and down from its line's direction.
struct Letter {
  char32_t code;
  float left;
  float right;
  float baseline;
  float size;
};

/// Characters on one baseline.
struct Run {
  Point direction;
  std::vector<Letter> letters{};

  Letter place(const detail::PdfCharacter& character) const {
    const Bounds at = bounds_of(std::array{Point{character.x, character.y}}, direction);
    return {character.code, at.left, at.left + character.width, at.top, character.size};
  }

  bool goes_on_with(const detail::PdfCharacter& character) const {
    const Letter& last = letters.back();
    return dot(direction, {character.along_x, character.along_y}) > 0.99F &&
           std::abs(place(character).baseline - last.baseline) <
               0.5F * std::max(character.size, last.size);
  }
};

bool has_leftward(const std::vector<Letter>& letters) {
  return std::ranges::any_of(letters, is_right_to_left, &Letter::code);
}

/// Cuts a run at each wide gap, and wherever it goes back.
void add_parts(Run run, std::vector<Run>& parts) {
  if (has_leftward(run.letters)) {
    // Files give such text in any order and its spaces anywhere, so only the letters' places count.
    std::multimap<float, Letter> placed;
    for (const Letter& letter : std::exchange(run.letters, {})) {
      if (!is_space(letter.code)) placed.emplace(letter.left, letter);
    }
    for (const auto& [left, letter] : placed) run.letters.push_back(letter);
  }
  const Letter* last = nullptr;
  for (const Letter& letter : run.letters) {
    if (!is_space(letter.code)) {
      const float reach = last != nullptr ? 1.3F * std::max(letter.size, last->size) : 0;
      if (last == nullptr || letter.left > last->right + reach ||
          letter.right < last->left - reach) {
        parts.push_back({run.direction});
      }
      last = &letter;
    }
    if (last != nullptr) parts.back().letters.push_back(letter);
  }
}

std::vector<Run> find_runs(const detail::PdfText& text) {
  std::vector<Run> whole;
  for (const detail::PdfCharacter& character : text.characters) {
    if (whole.empty() || !whole.back().goes_on_with(character)) {
      if (is_space(character.code)) continue;
      whole.push_back({{character.along_x, character.along_y}});
    }
    whole.back().letters.push_back(whole.back().place(character));
  }
  std::vector<Run> parts;
  for (Run& run : whole) add_parts(std::move(run), parts);
  return parts;
}

/// How many brackets close what is not open.
int count_unopened(const std::vector<Letter>& letters) {
  int depth = 0;
  int unopened = 0;
  for (const Letter& letter : letters) {
    if (letter.code == '(' || letter.code == '[' || letter.code == '{') ++depth;
    if (letter.code == ')' || letter.code == ']' || letter.code == '}')
      depth > 0 ? --depth : ++unopened;
  }
  return unopened;
}

/// Some files name a bracket in right-to-left text by its shape, and some by its meaning.
std::vector<Letter> reordered(const std::vector<Letter>& letters) {
  std::u32string shown;
  for (const Letter& letter : letters) shown += letter.code;
  std::vector<Letter> as_named;
  std::vector<Letter> mirrored;
  for (const Reordered& character : reading_order_of(shown)) {
    as_named.push_back(letters[character.index]);
    mirrored.emplace_back(as_named.back()).code = character.code;
  }
  return count_unopened(mirrored) < count_unopened(as_named) ? mirrored : as_named;
}

/// With a space at each gap, and none at the ends or twice.
std::vector<Letter> in_reading_order(const std::vector<Letter>& letters) {
  std::vector<float> gaps;
  for (std::size_t index = 1; index < letters.size(); ++index) {
    // The dots that lead to a page number say nothing of how the letters are spaced.
    if (letters[index].code != '.') gaps.push_back(letters[index].left - letters[index - 1].right);
  }
  const float spacing = gaps.size() < 3 ? 0 : std::max(median(gaps), 0.0F);

  std::vector<Letter> spaced;
  bool follows_space = false;
  float reached = -INFINITY;
  for (const Letter& letter : letters) {
    if (is_space(letter.code)) {
      follows_space = true;
      continue;
    }
    if (!spaced.empty()) {
      const bool has_gap =
          letter.left - reached > 0.15F * letter.size + std::min(spacing, 0.25F * letter.size);
      if (follows_space ||
          (has_gap && !(is_unspaced(letter.code) && is_unspaced(spaced.back().code)))) {
        spaced.push_back({' '});
      }
    }
    spaced.push_back(letter);
    follows_space = false;
    reached = std::max(reached, letter.right);
  }
  return has_leftward(spaced) ? reordered(spaced) : spaced;
}

/// An exponent or a footnote's number must not become more digits of the number before it.
void mark_superscripts(std::vector<Letter>& letters) {
  constexpr std::u32string_view plain = U"0123456789+-−, ";
  constexpr std::u32string_view raised = U"⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻, ";
  for (auto base = letters.begin(); base != letters.end();) {
    const auto end = std::find_if_not(base + 1, letters.end(), [&](const Letter& letter) {
      return letter.code == ' ' || (letter.size < 0.9F * base->size &&
                                    letter.baseline < base->baseline - 0.2F * base->size);
    });
    const std::span above(base + 1, end);
    const auto has_form = [&](const Letter& letter) {
      return plain.find(letter.code) != plain.npos;
    };
    if (std::ranges::all_of(above, has_form)) {
      for (Letter& letter : above) letter.code = raised[plain.find(letter.code)];
    }
    base = end;
  }
}

Line line_of(const Run& run, Point scale) {
  std::vector<Letter> letters = in_reading_order(run.letters);
  mark_superscripts(letters);
  // With the margins that a detector's box has.
  Bounds whole;
  for (const Letter& letter : letters) {
    if (letter.code == ' ') continue;
    whole.add({letter.left - 0.25F * letter.size, letter.baseline - 1.0F * letter.size,
               letter.right + 0.25F * letter.size, letter.baseline + 0.35F * letter.size});
  }
  const auto box_between = [&](float left, float right) {
    Box box = box_of({left, whole.top, std::max(right, left + 0.01F), whole.bottom}, run.direction);
    for (Point& corner : box) corner = {corner.x * scale.x, corner.y * scale.y};
    return box;
  };
  Line line{.score = 1, .box = box_between(whole.left, whole.right)};
  const auto stands_alone = [](const Letter& letter) {
    return letter.code == ' ' || is_ideographic(letter.code);
  };
  for (auto first = letters.begin(); first != letters.end();) {
    const auto last =
        stands_alone(*first) ? first + 1 : std::find_if(first, letters.end(), stands_alone);
    Word word{.score = 1};
    Bounds extent;
    for (; first != last; ++first) {
      append_utf8(word.text, first->code);
      extent.add({first->left, 0, first->right, 0});
    }
    line.text += word.text;
    word.box = box_between(extent.left, extent.right);
    if (word.text != " ") line.words.push_back(std::move(word));
  }
  return line;
}

bool is_single_ideograph(const Line& line) {
  return line.words.size() == 1 && is_ideographic(decode_utf8(line.text)[0]);
}

/// A PDF sets vertical writing as upright characters, so most would be lines of their own.
bool is_scattered(const std::vector<Line>& lines) {
  return 2 * std::ranges::count_if(lines, is_single_ideograph) > std::ssize(lines) + 2;
}

}  // namespace

std::vector<Line> own_lines(const detail::PdfText& text, int width, int height) {
  const Point scale{static_cast<float>(width / text.width),
                    static_cast<float>(height / text.height)};
  std::vector<Line> lines;
  for (const Run& run : find_runs(text)) lines.push_back(line_of(run, scale));
  return lines;
}

void drop_words_on(const std::vector<Line>& own, std::vector<Line>& lines) {
  for (Line& line : lines) {
    std::vector<Box> near;
    for (const Line& other : own) {
      // A watermark lies across the words beneath it, or is far larger.
      const bool is_alike = is_single_ideograph(other) ||
                            std::abs(dot(direction_of(other.box), direction_of(line.box))) > 0.95F;
      if (is_alike && height_of(other.box) < 2.5F * height_of(line.box) &&
          share_within(line.box, other.box) > 0) {
        near.push_back(other.box);
      }
    }
    if (near.empty()) continue;
    Line rest{.score = line.score, .box = line.box};
    std::string_view text = line.text;
    bool follows_space = false;
    for (const Word& word : line.words) {
      const bool has_space = text.starts_with(' ');
      text.remove_prefix(std::min(text.size(), (has_space ? 1 : 0) + word.text.size()));
      follows_space |= has_space;
      float covered = 0;
      for (const Box& box : near) covered += share_within(word.box, box);
      if (covered > 0.45F) continue;
      rest.text +=
          (std::exchange(follows_space, false) && !rest.text.empty() ? " " : "") + word.text;
      rest.words.push_back(word);
    }
    line = std::move(rest);
  }
  std::erase_if(lines, [](const Line& line) { return line.text.empty(); });
}

Page Reader::read_page(const Document& document, int index, const ReadOptions& options) const {
  const auto [image, damage] = document.salvage_page(index);
  detail::PdfText text = options.pdf_text ? detail::own_text(document, index) : detail::PdfText();
  if (const std::u32string allowed = decode_utf8(options.allowed_characters); !allowed.empty()) {
    std::erase_if(text.characters, [&](const detail::PdfCharacter& character) {
      return !is_space(character.code) && allowed.find(character.code) == allowed.npos;
    });
  }
  std::vector<Line> own = own_lines(text, image.width(), image.height());
  if (is_scattered(own)) own.clear();

  Page page{image.width(), image.height()};
  if (own.empty() || text.has_unknown_shapes) {
    page = read(image, options);
  } else if (text.may_show_more) {
    page = read(detail::page_without_text(document, index).image, options);
  }
  page.damage = damage;
  if (own.empty()) return page;

  drop_words_on(own, page.lines);
  page.origin = page.lines.empty() ? Origin::pdf : Origin::mixed;
  page.vertical = page.vertical && page.lines.size() > own.size();
  std::ranges::move(own, std::back_inserter(page.lines));
  if (!page.vertical) page.angle = 90 * prevailing_quarters(page.lines, 0);
  arrange(page, image, reads_columns());
  return page;
}

}  // namespace mortar::ocr
