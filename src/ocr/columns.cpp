#include "ocr/columns.hpp"

#include <algorithm>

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

}  // namespace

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
