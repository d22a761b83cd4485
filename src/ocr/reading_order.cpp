#include "ocr/reading_order.hpp"

#include <algorithm>
#include <numbers>

#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

constexpr float right_angle = std::numbers::pi_v<float> / 2;

bool is_prose(const Line& line) {
  if (line.text.empty()) return aspect_of(line.box) >= 8;
  const std::u32string text = decode_utf8(line.text);
  const auto letters = std::ranges::count_if(text, is_letter);
  const auto digits = std::ranges::count_if(text, is_digit);
  const bool has_words = line.words.size() >= 3 || std::ranges::any_of(text, is_unspaced);
  const bool is_long = letters + std::ranges::count_if(text, is_ideographic) >= 12;
  const bool is_label = narrowed(text.back()) == ':';
  return has_words && is_long && !is_label && letters >= 3 * digits;
}

bool reads_right_to_left(const std::vector<Line>& lines) {
  std::ptrdiff_t balance = 0;
  for (const Line& line : lines) {
    for (const char32_t code : decode_utf8(line.text)) {
      if (is_letter(code)) balance += is_right_to_left(code) ? 1 : -1;
    }
  }
  return balance > 0;
}

}  // namespace

Point row_direction(const std::vector<Line>& lines, int quarters) {
  std::vector<std::pair<float, float>> skews;
  float total = 0;
  for (const Line& line : lines) {
    if (aspect_of(line.box) < 2.5F) continue;
    const Point direction = direction_of(line.box);
    const float skew = std::remainder(std::atan2(direction.y, direction.x), right_angle);
    const float weight = std::pow(std::min(aspect_of(line.box), 20.0F), 2.0F);
    skews.emplace_back(skew, weight);
    total += weight;
  }
  std::ranges::sort(skews);
  float angle = quarters * right_angle;
  float passed = 0;
  for (const auto& [skew, weight] : skews) {
    passed += weight;
    if (passed < total / 2) continue;
    angle += skew;
    break;
  }
  return {std::cos(angle), std::sin(angle)};
}

ReadingFrame::ReadingFrame(const std::vector<Line>& lines, int quarters)
    : direction(row_direction(lines, quarters)), mirrored(reads_right_to_left(lines)) {}

Bounds ReadingFrame::flipped(const Bounds& bounds) const {
  return mirrored ? Bounds{-bounds.right, bounds.top, -bounds.left, bounds.bottom} : bounds;
}

Bounds ReadingFrame::place_of(const Box& any) const {
  // The middle line of the box, unlike its corners, hardly moves when the box is a little askew.
  const Box box = std::abs(dot(direction_of(any), direction)) > 0.7F ? any : turned(any, 1);
  const Bounds axis =
      bounds_of(std::array{point_in(box, 0, 0.5F), point_in(box, 1, 0.5F)}, direction);
  const float half_height = 0.4F * height_of(box);
  return flipped({axis.left, axis.middle() - half_height, axis.right, axis.middle() + half_height});
}

Item ReadingFrame::item_of(const Line& line, std::size_t index) const {
  Item item{place_of(line.box), index, is_prose(line)};
  const float margin = 0.2F * std::min(item.height() / 0.8F, item.width());
  item.left += margin;
  item.right -= margin;
  item.size = item.height();
  if (line.words.empty() || line.text.empty()) return item;
  item.starts_in_lower_case = is_lower_case(decode_utf8(line.text)[0]);
  item.words = static_cast<int>(line.words.size());
  item.first_word_width = width_of(line.words[0].box);
  return item;
}

std::vector<Items> find_regions(Items all, bool columns) {
  std::vector<Items> regions;
  std::vector<Items> pending{std::move(all)};
  while (!pending.empty()) {
    Items items = std::move(pending.back());
    pending.pop_back();
    std::vector<Items> parts = columns ? split_at_gutter(items) : std::vector<Items>();
    std::move(parts.rbegin(), parts.rend(), std::back_inserter(pending));
    if (parts.empty() && !items.empty()) regions.push_back(std::move(items));
  }
  return regions;
}

void sort_for_reading(std::vector<Line>& lines, int quarters, bool columns) {
  const ReadingFrame frame(lines, quarters);
  Items items(lines.size());
  for (std::size_t index = 0; index < lines.size(); ++index) {
    items[index] = frame.item_of(lines[index], index);
  }
  std::vector<Line> sorted;
  sorted.reserve(lines.size());
  for (Items& region : find_regions(std::move(items), columns)) {
    for (const Items& row : group_rows(std::move(region))) {
      for (const Item& item : row) sorted.push_back(std::move(lines[item.line]));
    }
  }
  lines = std::move(sorted);
}

std::string Page::text() const {
  const ReadingFrame frame(lines, angle / 90 + (vertical ? 1 : 0));
  std::string text;
  Item previous;
  for (const Line& line : lines) {
    const Item item = frame.item_of(line, 0);
    if (!text.empty() && row_overlap(previous, item) > 0.4F) {
      const float gap = std::max(item.left - previous.right, previous.left - item.right);
      if (gap > -item.height()) text.back() = gap > 1.5F * item.height() ? '\t' : ' ';
    }
    text += line.text;
    text += '\n';
    previous = item;
  }
  return text;
}

}  // namespace mortar::ocr
