#include "ocr/layout.hpp"

#include <algorithm>
#include <span>

#include "ocr/columns.hpp"

namespace mortar::ocr {
namespace {

/// How well an item continues a row. Only the nearest member counts, since paper curls.
float fit(const Items& row, const Item& item) {
  const Item& nearest = *std::ranges::min_element(
      row, {}, [&](const Item& member) { return horizontal_gap(member, item); });
  const bool stacked = horizontal_gap(nearest, item) < -std::min(nearest.width(), item.width()) / 2;
  return stacked ? 0 : row_overlap(nearest, item);
}

/// Items with no blank band across the page between them, counted in rows on each side of a gutter.
struct Section {
  std::size_t begin = 0;
  std::size_t end = 0;
  bool blocked = false;  ///< A title or paragraph runs across the gutter.
  std::array<int, 2> rows{};
  std::array<int, 2> prose_rows{};
  /// Its wordy rows belong together across the gutter.
  bool reads_across = false;

  bool is_table() const {
    const bool both_sides = std::min(rows[0], rows[1]) >= 2;
    return reads_across ||
           (both_sides && (2 * prose_rows[0] < rows[0] || 2 * prose_rows[1] < rows[1]));
  }
  bool is_single_row() const { return std::max(rows[0], rows[1]) <= 1; }
};

/// Weighs a vertical line as a gutter. The items are sorted by their middles.
class Gutter {
 public:
  Gutter(const Items& items, float x, float line_height)
      : items_(items), x_(x), line_height_(line_height) {}

  /// The stretch along which it best divides two columns. Its `prose_rows` are 0 if there is none.
  Section best_stretch() const {
    Section best;
    const std::vector<Section> all = sections();
    const auto interrupts = [](const Section& part) { return part.blocked || part.is_table(); };
    for (auto first = all.begin(); first != all.end();) {
      const auto last = std::find_if(first, all.end(), interrupts);
      // Where the page goes on at its full width, so does what stands apart below both columns.
      auto end = last;
      while (last != all.end() && end - first > 1 && (end - 1)->rows[1] == 0) --end;
      Section stretch = join({first, end});
      if (strength(stretch) > strength(best)) stretch.reads_across = reads_across(stretch);
      if (strength(stretch) > strength(best)) best = stretch;
      first = last == all.end() ? last : last + 1;
    }
    return best;
  }

  static int strength(const Section& stretch) {
    const auto [fewer, more] = std::minmax(stretch.prose_rows[0], stretch.prose_rows[1]);
    const bool enough = fewer >= 3 || (fewer >= 2 && more >= 6);
    return enough && !stretch.is_table() ? fewer + more : 0;
  }

  /// 0 for left, 1 for right, 2 for across.
  int side_of(const Item& item) const {
    if (item.right <= x_) return 0;
    return item.left >= x_ ? 1 : 2;
  }

 private:
  /// A caption or quotation that both columns flow around does not end them.
  bool blocks(std::size_t index) const {
    const Item& item = items_[index];
    if (side_of(item) != 2) return false;
    bool left = false;
    bool right = false;
    for (std::size_t other = index - std::min<std::size_t>(index, 8);
         other < std::min(index + 9, items_.size()); ++other) {
      const Item& beside = items_[other];
      if (!beside.is_prose || row_overlap(beside, item) < -0.5F) continue;
      left = left || beside.right < item.left;
      right = right || beside.left > item.right;
    }
    return !left || !right;
  }

  std::vector<Section> sections() const {
    std::vector<float> gaps{0};
    std::vector<float> open_gaps;
    float bottom = items_[0].bottom;
    for (const Item& item : std::span(items_).subspan(1)) {
      gaps.push_back(item.top - bottom);
      if (gaps.back() > 0) open_gaps.push_back(gaps.back());
      bottom = std::max(bottom, item.bottom);
    }
    const float usual_gap = open_gaps.size() > 3 ? median(open_gaps) : line_height_;

    std::vector<Section> result;
    for (std::size_t index = 0; index < items_.size(); ++index) {
      const bool blocked = blocks(index);
      if (result.empty() || blocked || result.back().blocked ||
          gaps[index] > usual_gap + line_height_) {
        result.push_back({.begin = index, .blocked = blocked});
      }
      result.back().end = index + 1;
    }
    for (Section& section : result) {
      count_rows(section);
      section.reads_across = strength(section) > 0 && reads_across(section);
    }
    return result;
  }

  std::vector<Items> rows_on(int side, const Section& section) const {
    Items items;
    for (std::size_t index = section.begin; index < section.end; ++index) {
      if (side_of(items_[index]) == side) items.push_back(items_[index]);
    }
    return group_rows(std::move(items));
  }

  bool reads_across(const Section& section) const {
    std::array<Items, 2> nearest;
    for (int side = 0; side < 2; ++side) {
      for (Items& row : rows_on(side, section)) {
        // A stray mark is no line of either.
        std::erase_if(row, [](const Item& item) { return item.width() < item.height(); });
        if (!row.empty()) nearest[side].push_back(side == 0 ? row.back() : row.front());
      }
    }
    return are_table_columns(nearest[0], nearest[1]);
  }

  void count_rows(Section& section) const {
    for (int side = 0; side < 2 && !section.blocked; ++side) {
      for (const Items& row : rows_on(side, section)) {
        ++section.rows[side];
        if (2 * std::ranges::count_if(row, &Item::is_prose) > std::ssize(row)) {
          ++section.prose_rows[side];
        }
      }
    }
  }

  /// A single row set apart, unless it holds the columns' own headings: the right one starts at the
  /// gutter, where a page number would not.
  bool is_page_margin(const Section& part) const {
    const auto row = std::span(items_).subspan(part.begin, part.end - part.begin);
    const auto starts_column = [&](const Item& item) {
      return item.left >= x_ && item.left < x_ + line_height_;
    };
    return part.is_single_row() && (part.rows[0] == 0 || std::ranges::none_of(row, starts_column));
  }

  /// Leaves out the page's header and footer.
  Section join(std::span<const Section> parts) const {
    if (parts.size() > 1 && is_page_margin(parts.front()) && parts.front().begin == 0) {
      parts = parts.subspan(1);
    }
    while (parts.size() > 1 && is_page_margin(parts.back())) parts = parts.first(parts.size() - 1);
    if (parts.empty()) return {};
    Section whole{parts.front().begin, parts.back().end};
    for (const Section& part : parts) {
      for (int side = 0; side < 2; ++side) {
        whole.rows[side] += part.rows[side];
        whole.prose_rows[side] += part.prose_rows[side];
      }
    }
    return whole;
  }

  const Items& items_;
  float x_;
  float line_height_;
};

}  // namespace

std::vector<Items> group_rows(Items items) {
  std::ranges::sort(items, {}, &Item::middle);
  std::vector<Items> rows;
  for (const Item& item : items) {
    Items* best = nullptr;
    float best_fit = 0.4F;
    for (std::size_t back = 1; back <= std::min<std::size_t>(rows.size(), 3); ++back) {
      Items& row = rows[rows.size() - back];
      if (fit(row, item) > best_fit) {
        best_fit = fit(row, item);
        best = &row;
      }
    }
    (best != nullptr ? *best : rows.emplace_back()).push_back(item);
  }
  for (Items& row : rows) std::ranges::sort(row, {}, &Item::left);
  return rows;
}

bool wraps(const Bounds& line, float next_word_width, float right) {
  return line.right + next_word_width + line.height() > right;
}

std::vector<Items> split_at_gutter(const Items& unsorted) {
  Items items = unsorted;
  std::ranges::sort(items, {}, &Item::middle);
  std::vector<float> heights;
  std::vector<float> edges;
  for (const Item& item : items) {
    if (!item.is_prose) continue;
    heights.push_back(item.height());
    edges.push_back(item.left);
  }
  const float line_height = median(heights);
  std::ranges::sort(edges);

  // A gutter lies just left of where some line of prose begins.
  Section best;
  float best_x = 0;
  float tried = -INFINITY;
  for (const float edge : edges) {
    if (edge < tried + line_height / 2) continue;
    tried = edge;
    const float x = edge - line_height / 4;
    const Section stretch = Gutter(items, x, line_height).best_stretch();
    if (Gutter::strength(stretch) > Gutter::strength(best)) {
      best = stretch;
      best_x = x;
    }
  }
  if (Gutter::strength(best) == 0) return {};

  const Gutter gutter(items, best_x, line_height);
  std::vector<Items> parts(5);
  for (std::size_t index = 0; index < items.size(); ++index) {
    const int outside = index < best.begin ? 0 : 4;
    const bool inside = index >= best.begin && index < best.end;
    parts[inside ? 1 + gutter.side_of(items[index]) : outside].push_back(items[index]);
  }
  return parts;
}

}  // namespace mortar::ocr
