#include "ocr/paragraphs.hpp"

#include <algorithm>

#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

/// A row as one line of text.
struct TextRow : Bounds {
  /// Without the marker, which is at `left`. The rest starts at `indent`.
  std::u32string text;
  std::u32string marker;
  float indent = 0;
  float level = 0;
  float first_word_width = 0;
  float size = 0;
  bool is_bold = false;
  bool has_gap = false;
  std::vector<int> lines;
};

bool is_any_of(char32_t code, std::u32string_view codes) {
  return codes.find(narrowed(code)) != codes.npos;
}

TextRow text_row(const Row& row, const std::vector<Print>& prints, const Print& body) {
  TextRow result{row};
  Phrase whole;
  for (const Phrase& phrase : row.phrases) whole.add(phrase);
  std::vector<float> sizes;
  std::vector<float> weights;
  for (const PlacedWord& word : whole.words) {
    if (result.lines.empty() || result.lines.back() != static_cast<int>(word.line)) {
      result.lines.push_back(static_cast<int>(word.line));
    }
    sizes.push_back(prints[word.line].size);
    weights.push_back(prints[word.line].weight);
  }
  result.level = row.level;
  result.size = median(sizes);
  result.is_bold = median(weights) > 1.25F * body.weight;
  result.text = whole.text();
  result.indent = row.left;
  const PlacedWord& first = whole.words[0];
  result.first_word_width = first.width();
  const bool is_minus = is_any_of(first.text[0], U"-–—") && first.text.size() == 1 &&
                        std::ranges::none_of(result.text, is_letter);
  if (whole.words.size() > 1 && is_list_marker(first.text) && !is_minus &&
      result.text.starts_with(first.text)) {
    result.marker = first.text;
    result.indent = whole.words[1].left;
  } else if (is_bullet(result.text[0]) && result.text.size() > 1) {
    result.marker = result.text.substr(0, 1);
    result.indent += result.size / 2;
  }
  result.text.erase(0, result.text.find_first_not_of(' ', result.marker.size()));
  if (result.marker.empty() && prints[first.line].follows_bullet) {
    result.marker = U"•";
    result.left -= result.size;
  }
  for (std::size_t index = result.marker.empty() ? 1 : 2; index < row.phrases.size(); ++index) {
    result.has_gap |= row.phrases[index].left - row.phrases[index - 1].right > 3 * result.size;
  }
  return result;
}

/// Whether the two could be lines of one block, by their print and their distance alone.
bool are_alike(const TextRow& above, const TextRow& row, float usual_step) {
  const auto [smaller, larger] = std::minmax({above.size, row.size});
  // A few letters tell little of their size and weight.
  const bool is_vague =
      std::min(above.text.size(), row.text.size()) < 16 && is_lower_case(row.text[0]);
  const float step = row.level - above.level;
  return (is_vague || (larger < 1.2F * smaller && above.is_bold == row.is_bold)) &&
         step < (usual_step + 0.35F) * (above.size + row.size) / 2 && !above.has_gap &&
         !row.has_gap && horizontal_gap(above, row) < 0;
}

/// The distance between a paragraph's lines, over their size.
float usual_step_of(const std::vector<TextRow>& rows) {
  std::vector<float> steps;
  for (std::size_t index = 1; index < rows.size(); ++index) {
    steps.push_back(2 * (rows[index].level - rows[index - 1].level) /
                    (rows[index].size + rows[index - 1].size));
  }
  std::ranges::sort(steps);
  const float usual = steps.empty() ? 0 : steps[steps.size() / 3];
  return std::clamp(usual, 1.2F, steps.size() < 3 ? 1.5F : 2.4F);
}

/// `first` starts the block that `above` is in. The rows around them lie within `run`.
bool starts_block(const TextRow& first, const TextRow& above, const TextRow& row, const Bounds& run,
                  const Bounds& column) {
  const float size = row.size;
  const bool is_full = wraps(above, row.first_word_width + 0.02F * run.width(), run.right) &&
                       run.width() > 0.35F * column.width();
  const bool is_item = !first.marker.empty();
  if (!row.marker.empty()) {
    // A line of prose may happen to start with a dash or a number.
    return is_bullet(row.marker[0]) || is_item || !is_full || is_any_of(above.text.back(), U":.。");
  }
  if (is_item && row.left < first.indent - 0.7F * size && !(is_full && is_lower_case(row.text[0])))
    return true;
  const bool is_centred =
      std::abs(row.centre() - above.centre()) < size && std::abs(row.left - above.left) > size;
  const bool ends_sentence = is_any_of(above.text.back(), U".!?:。\"”");
  if (is_lower_case(row.text[0]) && !ends_sentence)
    return !is_full && !is_centred && above.width() < 0.5F * run.width();
  if (is_centred && !ends_sentence) return above.width() < 0.5F * column.width();
  const bool is_indented = row.left > above.indent + 0.8F * size;
  return !is_full || (is_indented && ends_sentence);
}

bool is_heading(std::span<const TextRow> rows, const std::u32string& text, const Print& body) {
  const TextRow& row = rows[0];
  if (rows.size() > 3 || text.size() > 160 || row.has_gap ||
      std::ranges::count_if(text, is_letter) < 2 ||
      (!row.marker.empty() && is_bullet(row.marker[0]))) {
    return false;
  }
  if (row.size > 1.4F * body.size) return true;
  if (is_any_of(text.back(), U".,;。") || is_lower_case(text[0])) return false;
  return row.size > 1.18F * body.size || (row.is_bold && row.size > 0.9F * body.size);
}

Draft make_draft(std::span<const TextRow> rows, const Print& body, const LineJoiner& joiner) {
  Draft draft;
  std::u32string text;
  for (const TextRow& row : rows) {
    draft.add(row);
    draft.block.lines.insert(draft.block.lines.end(), row.lines.begin(), row.lines.end());
    const bool keeps_marker = &row != rows.data() && !row.marker.empty();
    joiner.join(text, keeps_marker ? row.marker + U' ' + row.text : row.text);
  }
  const std::u32string& marker = rows[0].marker;
  if (is_heading(rows, text, body)) {
    draft.block.type = BlockType::heading;
    if (!marker.empty()) text = marker + U' ' + text;
  } else if (!marker.empty()) {
    draft.block.type = BlockType::list_item;
    draft.block.marker = encode_utf8(marker);
  }
  draft.size = rows[0].size;
  draft.block.text = encode_utf8(text);
  return draft;
}

/// Whether a paragraph at the top of a column goes on with the last one of the column before.
bool goes_on(const Draft& before, const Draft& draft) {
  return before.block.type == BlockType::paragraph && draft.block.type == BlockType::paragraph &&
         before.block.lines.size() > 1 && draft.top < before.bottom && draft.left > before.right &&
         !is_any_of(decode_utf8(before.block.text).back(), U".!?:。") &&
         is_lower_case(decode_utf8(draft.block.text)[0]);
}

}  // namespace

Paragraphs::Paragraphs(const std::vector<Line>& lines, std::vector<Print> prints)
    : joiner_(lines), prints_(std::move(prints)) {
  std::vector<float> sizes;
  std::vector<float> weights;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    sizes.insert(sizes.end(), lines[index].words.size(), prints_[index].size);
    weights.insert(weights.end(), lines[index].words.size(), prints_[index].weight);
  }
  body_ = {median(sizes), median(weights)};
}

void Paragraphs::add(std::span<const Row> source, const Bounds& column,
                     std::vector<Draft>& drafts) const {
  std::vector<TextRow> rows;
  for (const Row& row : source) rows.push_back(text_row(row, prints_, body_));
  const float usual_step = usual_step_of(rows);
  /// Where the markers of the lists that are open stand.
  std::vector<float> margins;
  const auto finish = [&](std::size_t first, std::size_t end) {
    Draft draft = make_draft(std::span(rows).subspan(first, end - first), body_, joiner_);
    if (draft.block.type == BlockType::list_item) {
      const float margin = rows[first].left;
      while (!margins.empty() && margins.back() > margin - 1.1F * draft.size) margins.pop_back();
      margins.push_back(margin);
      draft.block.level = static_cast<int>(margins.size());
    } else {
      margins.clear();
    }
    if (first > 0 || drafts.empty() || !goes_on(drafts.back(), draft))
      return drafts.push_back(std::move(draft));
    Block& before = drafts.back().block;
    std::u32string text = decode_utf8(before.text);
    joiner_.join(text, decode_utf8(draft.block.text));
    before.text = encode_utf8(text);
    before.lines.insert(before.lines.end(), draft.block.lines.begin(), draft.block.lines.end());
    drafts.back().add(draft);
  };
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    end = begin + 1;
    while (end < rows.size() && are_alike(rows[end - 1], rows[end], usual_step)) ++end;
    std::size_t first = begin;
    for (std::size_t index = begin + 1; index < end; ++index) {
      // Only those near, since prose narrows beside a picture.
      Bounds run;
      for (std::size_t near = std::max(index, begin + 3) - 3; near < std::min(index + 2, end);
           ++near)
        run.add(rows[near]);
      if (!starts_block(rows[first], rows[index - 1], rows[index], run, column)) continue;
      finish(first, index);
      first = index;
    }
    finish(first, end);
  }
}

void Paragraphs::rank_headings(std::vector<Draft>& drafts) const {
  std::vector<Draft*> headings;
  for (Draft& draft : drafts) {
    if (draft.block.type == BlockType::heading) headings.push_back(&draft);
  }
  std::ranges::sort(headings, std::greater(), &Draft::size);
  int level = 0;
  float size = INFINITY;
  for (Draft* heading : headings) {
    if (heading->size < 0.88F * size) {
      // By the size too, so that a page without a title ranks its headings as the others do.
      size = heading->size;
      const int by_size = size > 1.55F * body_.size ? 1 : size > 1.12F * body_.size ? 2 : 3;
      level = std::clamp(level + 1, by_size, 6);
    }
    heading->block.level = level;
  }
}

}  // namespace mortar::ocr
