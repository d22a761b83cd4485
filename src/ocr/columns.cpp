#include "ocr/columns.hpp"

#include <algorithm>
#include <span>

namespace mortar::ocr {
namespace {

struct Column {
  explicit Column(const Items& lines) {
    std::vector<float> sizes;
    std::vector<float> steps;
    for (const Item& line : lines) {
      bounds.add(line);
      sizes.push_back(line.size);
      words += 1.0F * line.words / lines.size();
    }
    const float share = 1.0F / (lines.size() - 1);
    for (std::size_t index = 1; index < lines.size(); ++index) {
      const Item& next = lines[index];
      steps.push_back(next.middle() - lines[index - 1].middle());
      if (!wraps(lines[index - 1], next.first_word_width, bounds.right)) continue;
      full += share;
      if (next.starts_in_lower_case) continued += share;
    }
    size = median(sizes);
    least_step = std::ranges::min(steps);
    step = median(steps);
  }

  bool is_airy() const { return step > 1.85F * size; }

  /// Sentences go on from one line to the next.
  bool is_running_text() const {
    return (words >= 3.5F && continued >= 0.4F && !is_airy()) || (words >= 7 && full >= 0.6F);
  }

  Bounds bounds;
  float size = 0;
  float step = 0;
  float least_step = 0;
  float words = 0;
  /// The shares of the lines that left no room for the next word, and whose sentence also goes on.
  float full = 0;
  float continued = 0;
};

/// How many of `few` start a row of a table: level with one of `many`, and after a gap on both
/// sides.
struct Pairing {
  int level = 0;
  int after_gap = 0;
};

Pairing pair_up(const Items& few, const Items& many, float wide_step) {
  Pairing pairing;
  std::size_t other = 0;
  for (std::size_t index = 0; index < few.size(); ++index) {
    const Item& line = few[index];
    while (other + 1 < many.size() && many[other].middle() < line.top) ++other;
    if (std::abs(many[other].middle() - line.middle()) > 0.3F * line.height()) continue;
    ++pairing.level;
    if (index > 0 && other > 0 && line.middle() - few[index - 1].middle() > wide_step &&
        many[other].middle() - many[other - 1].middle() > wide_step) {
      ++pairing.after_gap;
    }
  }
  return pairing;
}

/// A line's first word, or one that follows a long stretch of words and a wide space.
struct Start : Bounds {
  std::size_t word = 0;
  bool is_long = false;
};

std::vector<Start> starts_in(const Line& line, const ReadingFrame& frame) {
  const Bounds whole = frame.place_of(line.box);
  std::vector<Bounds> words;
  std::vector<float> spaces;
  for (const Word& word : line.words) {
    const Bounds place = frame.place_of(word.box);
    if (!words.empty()) spaces.push_back(place.left - words.back().right);
    words.push_back(place);
  }
  // A typewriter's spaces are all wide, and often stand above each other.
  std::ranges::sort(spaces);
  const float widest_space =
      std::max(0.7F * whole.height(), spaces.empty() ? 0 : 1.5F * spaces[spaces.size() / 4]);
  const float least_length = 7 * whole.height();
  std::vector<Start> starts;
  float reached = whole.left;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const Bounds& word = words[index];
    if (index == 0 || (word.left - reached > widest_space && reached - whole.left > least_length))
      starts.push_back({word, index, whole.right - word.left > least_length});
    reached = std::max(reached, word.right);
  }
  return starts;
}

/// Takes the words from `first` on out of a line that runs from left to right.
Line cut_off(Line& line, std::size_t first) {
  std::size_t end = 0;
  for (const Word& word : std::span(line.words).first(first))
    end = line.text.find(word.text, end) + word.text.size();
  const Box& before = line.words[first - 1].box;
  const Box& after = line.words[first].box;
  Line rest{line.text.substr(line.text.find_first_not_of(' ', end)),
            line.score,
            {after[0], line.box[1], line.box[2], after[3]},
            {line.words.begin() + static_cast<std::ptrdiff_t>(first), line.words.end()}};
  line.box = {line.box[0], before[1], before[2], line.box[3]};
  line.text.resize(end);
  line.words.resize(first);
  return rest;
}

}  // namespace

void part_at_gutters(std::vector<Line>& lines, const ReadingFrame& frame) {
  if (frame.mirrored) return;
  std::vector<std::vector<Start>> starts;
  starts.reserve(lines.size());
  for (const Line& line : lines) starts.push_back(starts_in(line, frame));
  const auto starts_column = [&](const Start& start) {
    const auto is_in_line = [&](const Start& other) {
      return other.is_long && std::abs(other.left - start.left) < 0.5F * start.height() &&
             std::abs(other.middle() - start.middle()) < 15 * start.height();
    };
    return std::ranges::count_if(starts, [&](const std::vector<Start>& of_line) {
             return std::ranges::any_of(of_line, is_in_line);
           }) >= 6;
  };
  for (std::size_t index = 0; index < starts.size(); ++index) {
    for (auto start = starts[index].rbegin(); start != starts[index].rend(); ++start) {
      if (start->word > 0 && starts_column(*start))
        lines.push_back(cut_off(lines[index], start->word));
    }
  }
}

bool are_table_columns(const Items& left, const Items& right) {
  const auto has_text = [](const Item& item) { return item.words > 0; };
  if (left.size() < 2 || right.size() < 2 || std::ranges::none_of(left, has_text)) return false;
  const bool left_is_sparser = left.size() <= right.size();
  const Items& few = left_is_sparser ? left : right;
  const Items& many = left_is_sparser ? right : left;
  const Column sparse(few);
  const Column dense(many);
  const Pairing pairing = pair_up(few, many, dense.least_step + 0.3F * dense.size);
  if (pairing.level < 0.75F * few.size()) return false;

  // Cells of a few lines each.
  if (pairing.after_gap >= 2 && std::ssize(many) <= 4 * (pairing.after_gap + 1)) return true;
  if (sparse.is_running_text()) return false;
  // Labels beside longer texts.
  if (few.size() >= 3 && sparse.step > 1.6F * dense.step) return true;
  if (dense.is_running_text()) return false;

  // With no sentence to go by, only two even blocks of one width are columns.
  const auto [narrow, wide] = std::minmax({sparse.bounds.width(), dense.bounds.width()});
  const bool are_even = std::min(sparse.full, dense.full) >= 0.7F && narrow >= 0.75F * wide;
  return !are_even || dense.is_airy() || horizontal_gap(sparse.bounds, dense.bounds) > 0.8F * wide;
}

}  // namespace mortar::ocr
