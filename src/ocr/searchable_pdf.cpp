#include <mortar/ocr/searchable_pdf.hpp>

#include <algorithm>
#include <optional>
#include <ostream>
#include <span>

#include "image/pdf_output.hpp"
#include "ocr/geometry.hpp"
#include "ocr/own_text.hpp"
#include "ocr/reading_order.hpp"
#include "ocr/unicode.hpp"
#include "support/text.hpp"

namespace mortar::ocr {
namespace {

using detail::HiddenLine;

/// PDF readers break words at a baseline that is askew, so that of a scan is drawn level.
Point baseline_direction(const Box& box) {
  constexpr Point levels[] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
  const Point level = levels[quarters_of(box)];
  return dot(level, direction_of(box)) > 0.985F ? level : direction_of(box);
}

struct ShownWord : Bounds {
  std::u32string text;
  bool space_follows = false;
};

/// From left to right, and each with its characters in that order.
std::vector<ShownWord> shown_words(const Line& line, Point direction) {
  const std::u32string text = decode_utf8(line.text);
  std::vector<ShownWord> words;
  /// For each character, the word that it is in, or -1.
  std::vector<int> owners(text.size(), -1);
  std::size_t at = 0;
  for (const Word& word : line.words) {
    const std::u32string codes = decode_utf8(word.text);
    at = text.find(codes, at);
    if (at == text.npos)
      detail::fail(ErrorCode::invalid_argument, "the word \"", word.text,
                   "\" is not in its line's text");
    std::fill_n(owners.begin() + static_cast<std::ptrdiff_t>(at), codes.size(),
                static_cast<int>(words.size()));
    at += codes.size();
    words.push_back({bounds_of(std::array{point_in(word.box, 0, 0.5F), point_in(word.box, 1, 0.5F)},
                               direction)});
  }
  int last = -1;
  for (const Reordered& character : shown_order_of(text, is_mostly_right_to_left(text))) {
    const int owner = owners[character.index];
    if (owner >= 0) words[last = owner].text += text[character.index];
    if (owner < 0 && last >= 0) words[last].space_follows = true;
  }
  std::erase_if(words, [](const ShownWord& word) { return word.text.empty(); });
  std::ranges::sort(words, {}, &ShownWord::centre);
  return words;
}

/// Readers take a change of size for a new block, and so they do lines that are over one and a half
/// sizes apart. Most lines therefore get one size, which suits their distance.
class FontSizes {
 public:
  explicit FontSizes(const std::vector<Line>& lines) {
    std::vector<float> heights;
    std::vector<float> steps;
    for (std::size_t index = 0; index < lines.size(); ++index) {
      const Box& box = lines[index].box;
      heights.insert(heights.end(), lines[index].words.size(), height_of(box));
      if (index == 0) continue;
      const Bounds above = bounds_of(lines[index - 1].box, direction_of(box));
      const Bounds own = bounds_of(box, direction_of(box));
      if (horizontal_gap(above, own) < 0) steps.push_back(own.middle() - above.middle());
    }
    height_ = median(heights);
    size_ = std::clamp(median(steps) / 1.35F, 0.8F * height_, 1.15F * height_);
  }

  float of(const Line& line) const {
    const float height = height_of(line.box);
    return height > 0.75F * height_ && height < 1.25F * height_ ? size_ : 0.8F * height;
  }

 private:
  float height_;
  float size_;
};

/// Two columns that are read one after the other.
struct ColumnPair {
  /// The two lines that come closest to each other.
  Bounds earlier;
  Bounds later;

  bool is_crossed_by(const Bounds& line) const {
    return horizontal_gap(line, earlier) < 0 && horizontal_gap(line, later) < 0;
  }
};

std::optional<ColumnPair> pair_of(std::span<const Bounds> earlier, std::span<const Bounds> later) {
  std::optional<ColumnPair> pair;
  float narrowest = INFINITY;
  for (const Bounds& one : earlier) {
    for (const Bounds& other : later) {
      const float gap = horizontal_gap(one, other);
      if (gap <= 0 || gap >= narrowest || row_overlap(one, other) <= 0) continue;
      narrowest = gap;
      pair = {one, other};
    }
  }
  return pair;
}

/// Poppler makes one block of two columns, and mixes their lines, if a line of a like size runs
/// across the gutter. Like is within 5% for a line just above or below them, and within 60% for a
/// caption that they flow around. Such lines therefore get a size that is unlike.
void keep_columns_apart(const std::vector<Bounds>& lines, std::vector<float>& sizes) {
  // Where the order of reading goes back up the page.
  std::vector<std::size_t> tops{0};
  for (std::size_t index = 1; index < lines.size(); ++index) {
    if (lines[index].bottom < lines[index - 1].top) tops.push_back(index);
  }
  tops.push_back(lines.size());
  const auto part = [&](std::size_t at) {
    return std::span(lines).subspan(tops[at], tops[at + 1] - tops[at]);
  };
  std::vector<bool> is_caption(lines.size());
  for (std::size_t at = 1; at + 1 < tops.size(); ++at) {
    const std::optional<ColumnPair> pair = pair_of(part(at - 1), part(at));
    if (!pair || is_caption[tops[at]]) continue;
    Bounds both;
    std::size_t first = tops[at];
    std::size_t end = tops[at];
    while (first > tops[at - 1] && !pair->is_crossed_by(lines[first - 1])) both.add(lines[--first]);
    while (end < tops[at + 1] && !pair->is_crossed_by(lines[end])) both.add(lines[end++]);
    const float size = median({sizes.begin() + static_cast<std::ptrdiff_t>(first),
                               sizes.begin() + static_cast<std::ptrdiff_t>(end)});
    for (std::size_t index = first - std::min<std::size_t>(first, 1); index < lines.size();
         ++index) {
      const Bounds& line = lines[index];
      if (!pair->is_crossed_by(line)) continue;
      if (line.middle() > both.top && line.middle() < both.bottom) {
        is_caption[index] = true;
        sizes[index] =
            line.height() < 0.7F * size ? 0.35F * size : std::max(sizes[index], 1.7F * size);
      } else if ((index + 1 == first || index == end) && std::abs(sizes[index] / size - 1) < 0.1F) {
        sizes[index] = 0.9F * size;
      }
    }
  }
}

HiddenLine hidden_line(const Line& line, float size) {
  const Point direction = baseline_direction(line.box);
  HiddenLine hidden{direction.x, direction.y, size};
  const std::vector<ShownWord> words = shown_words(line, direction);
  if (words.empty()) return hidden;

  // Readers also end a line where its baseline has moved by half the size, so where the ink allows
  // it, the words keep within that.
  const float middle = (words.front().middle() + words.back().middle()) / 2;
  const float drift = std::abs(words.front().middle() - middle);
  const float leeway =
      drift < 0.15F * size ? 0 : std::max(0.2F * size, drift > 0.65F * size ? drift : 0);
  for (std::size_t index = 0; index < words.size(); ++index) {
    const ShownWord& word = words[index];
    const bool is_last = index + 1 == words.size();
    float right = word.right;
    if (!is_last) {
      // They find spaces by the gaps, and take one as wide as a typewriter's for a gutter.
      const float next = words[index + 1].left;
      if (next - right < 1.2F * size) right = std::max(right, next - 0.6F * size);
      right = word.space_follows ? std::min(right, next - 0.25F * size) : next;
    }
    const float baseline =
        std::clamp(word.middle(), middle - leeway, middle + leeway) + 0.3F * size;
    const Point start = box_of({word.left, baseline, right, baseline}, direction)[0];
    hidden.words.push_back({word.text, start.x, start.y, std::max(right - word.left, 0.1F * size),
                            word.space_follows || is_last});
  }
  return hidden;
}

}  // namespace

struct SearchablePdf::State {
  explicit State(const Document& first) : document(first) {}

  detail::PdfOutput output;
  Document document;
  /// For each of its pages, whether text has been added.
  std::vector<bool> done;
};

SearchablePdf::SearchablePdf(const Document& document) : state_(std::make_shared<State>(document)) {
  append(document);
}

void SearchablePdf::append(const Document& document) {
  state_->document = document;
  state_->done.assign(document.page_count(), false);
  state_->output.append(document);
}

void SearchablePdf::add_text(int index, const Page& page) {
  const detail::PdfText own = detail::own_text(state_->document, index);
  if (page.origin == Origin::pdf || page.lines.empty()) return;
  if (page.width < 1 || page.height < 1)
    detail::fail(ErrorCode::invalid_argument, "the page has no size");
  if (state_->done[index])
    detail::fail(ErrorCode::invalid_argument, "the page at index ", index,
                 " has been given its text");
  std::vector<Line> lines = page.lines;
  drop_words_on(own_lines(own, page.width, page.height), lines);

  const FontSizes usual(lines);
  const ReadingFrame frame(lines, page.angle / 90 + (page.vertical ? 1 : 0));
  std::vector<float> sizes;
  std::vector<Bounds> places;
  for (const Line& line : lines) {
    sizes.push_back(usual.of(line));
    places.push_back(frame.item_of(line, 0));
  }
  keep_columns_apart(places, sizes);
  std::vector<HiddenLine> hidden;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (hidden.emplace_back(hidden_line(lines[index], sizes[index])).words.empty())
      hidden.pop_back();
  }
  state_->output.add_text(index, page.width, page.height, hidden);
  state_->done[index] = true;
}

void SearchablePdf::save(const std::filesystem::path& path) { state_->output.save(path); }

void SearchablePdf::write(std::ostream& stream) {
  state_->output.write(stream);
  if (!stream.flush()) detail::fail(ErrorCode::io, "cannot write the PDF");
}

}  // namespace mortar::ocr
