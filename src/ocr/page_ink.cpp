#include "ocr/page_ink.hpp"

#include <algorithm>
#include <numeric>

#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

/// A part of an image, straightened, with how far each pixel is from the colour of the paper.
class Patch {
 public:
  Patch(ImageView image, Point direction, const Bounds& bounds, float step)
      : width(std::max(static_cast<int>(bounds.width() / step), 1)),
        height(std::max(static_cast<int>(bounds.height() / step), 1)),
        levels_(static_cast<std::size_t>(width) * height) {
    const int size = bytes_per_pixel(image.format);
    const int green = size == 1 ? 0 : 1;
    const Point down{-direction.y, direction.x};
    // In 65536ths of a pixel.
    const auto fixed = [](float value) { return static_cast<std::int64_t>(value * 65536.0); };
    const std::int64_t step_x = fixed(direction.x * step);
    const std::int64_t step_y = fixed(direction.y * step);
    for (int y = 0; y < height; ++y) {
      const Point start =
          direction * (bounds.left + step / 2) + down * (bounds.top + (y + 0.5F) * step);
      std::int64_t from_x = fixed(start.x);
      std::int64_t from_y = fixed(start.y);
      std::uint8_t* to = &levels_[static_cast<std::size_t>(y) * width];
      for (int x = 0; x < width; ++x, from_x += step_x, from_y += step_y) {
        const auto column = std::clamp<std::int64_t>(from_x >> 16, 0, image.width - 1);
        const auto row = std::clamp<std::int64_t>(from_y >> 16, 0, image.height - 1);
        to[x] = image.row(static_cast<int>(row))[column * size + green];
      }
    }
    const int paper = level_above(0.5F);
    for (std::uint8_t& level : levels_) level = static_cast<std::uint8_t>(std::abs(level - paper));
  }

  const std::uint8_t* row(int y) const {
    return &levels_[static_cast<std::size_t>(std::clamp(y, 0, height - 1)) * width];
  }

  /// The level that this share of the pixels do not pass.
  int level_above(float share) const {
    std::array<std::size_t, 256> counts{};
    const std::size_t step = levels_.size() / 20'000 | 1;
    for (std::size_t at = 0; at < levels_.size(); at += step) ++counts[levels_[at]];
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    return static_cast<int>(
        std::ranges::lower_bound(counts, static_cast<std::size_t>(share * counts.back())) -
        counts.begin());
  }

  const int width;
  const int height;

 private:
  std::vector<std::uint8_t> levels_;
};

Bounds transposed(const Bounds& bounds) {
  return {bounds.top, bounds.left, bounds.bottom, bounds.right};
}

/// Joins runs, which lie across, into rules: those of neighbouring rows, and those a break apart.
std::vector<Bounds> join_runs(std::vector<Bounds> runs, float line_height, float least_length) {
  std::ranges::sort(runs, {}, &Bounds::top);
  std::vector<Bounds> rules;
  std::vector<Bounds> open;
  const float near = std::max(0.2F * line_height, 2.0F);
  for (Bounds run : runs) {
    const float top = run.top;
    std::erase_if(open, [&](const Bounds& rule) {
      const bool is_passed = rule.bottom + near < top;
      if (is_passed) rules.push_back(rule);
      const bool touches = !is_passed && horizontal_gap(rule, run) < 0.5F * line_height;
      if (touches) run.add(rule);
      return is_passed || touches;
    });
    open.push_back(run);
  }
  rules.insert(rules.end(), open.begin(), open.end());
  std::erase_if(rules, [&](const Bounds& rule) {
    return rule.width() < least_length || rule.height() > 0.6F * line_height + 0.01F * rule.width();
  });
  return rules;
}

/// Finds runs of pixels that are darker than those a little to one side. A rule goes on where
/// another crosses it, or else its piece beside a tight cell would pass for a stroke of the text.
Rules find_runs(const Patch& patch, int reach, int least_length) {
  constexpr int contrast = 28;
  Rules runs;
  std::vector<int> lengths(patch.width);
  std::vector<std::size_t> last_down(patch.width, SIZE_MAX);
  std::vector<std::uint8_t> on_across(patch.width + 1);
  std::vector<std::uint8_t> on_down(patch.width);
  for (int y = 0; y <= patch.height; ++y) {
    const std::uint8_t* row = patch.row(y);
    const std::uint8_t* above = patch.row(y - reach);
    const std::uint8_t* below = patch.row(y + reach);
    const int width = y < patch.height ? patch.width : 0;
    if (width == 0) std::ranges::fill(on_down, 0);
    for (int x = 0; x < width; ++x) on_across[x] = row[x] - std::min(above[x], below[x]) > contrast;
    for (int x = reach; x < width - reach; ++x) {
      on_down[x] = row[x] - std::min(row[x - reach], row[x + reach]) > contrast;
    }
    for (auto from = on_across.begin(), end = from + width; from < end;) {
      from = std::find(from, end, 1);
      const auto to = std::find(from, end, 0);
      if (to - from >= least_length) {
        const Bounds run{1.0F * (from - on_across.begin()), 1.0F * y,
                         1.0F * (to - on_across.begin()), y + 1.0F};
        const bool goes_on = !runs.across.empty() && runs.across.back().top == run.top &&
                             run.left - runs.across.back().right <= reach;
        (goes_on ? runs.across.back() : runs.across.emplace_back()).add(run);
      }
      from = to;
    }
    for (int x = 0; x < patch.width; ++x) {
      if (lengths[x] >= least_length && on_down[x] == 0) {
        const Bounds run{1.0F * x, 1.0F * (y - lengths[x]), x + 1.0F, 1.0F * y};
        if (last_down[x] == SIZE_MAX || run.top - runs.down[last_down[x]].bottom > reach) {
          last_down[x] = runs.down.size();
          runs.down.emplace_back();
        }
        runs.down[last_down[x]].add(run);
      }
      lengths[x] = (lengths[x] + 1) * on_down[x];
    }
  }
  return runs;
}

/// The share of the font's size that the line's tallest characters rise above the baseline.
float ascent_of(const std::u32string& text) {
  const bool has_superscript = text.find_first_of(U"⁰¹²³⁴⁵⁶⁷⁸⁹") != text.npos;
  if (has_superscript || std::ranges::any_of(text, is_ideographic)) return 0.88F;
  const auto is_short = [](char32_t code) {
    return std::u32string_view(U"acegmnopqrsuvwxyz .,:;-").find(code) != std::u32string_view::npos;
  };
  return std::ranges::all_of(text, is_short) ? 0.52F : 0.73F;
}

/// Looks for one small blot, alone at half the line's height, within three sizes before it.
bool finds_bullet(ImageView image, Point direction, Bounds line, float size, int least_ink) {
  const Patch patch(image, direction,
                    {line.left - 3 * size, line.top, line.left - 0.15F * size, line.bottom}, 1);
  Bounds blot;
  int area = 0;
  for (int y = 0; y < patch.height; ++y) {
    for (int x = 0; x < patch.width; ++x) {
      if (patch.row(y)[x] < least_ink) continue;
      blot.add({1.0F * x, 1.0F * y, x + 1.0F, y + 1.0F});
      ++area;
    }
  }
  const auto [shorter, longer] = std::minmax({blot.width(), blot.height()});
  return area > 0.3F * shorter * longer && shorter > 0.18F * size && longer < 0.6F * size &&
         longer < 1.5F * shorter && std::abs(blot.middle() - patch.height / 2.0F) < 0.22F * size &&
         blot.left > 0 && blot.right < patch.width;
}

}  // namespace

Rules find_rules(ImageView image, Point direction, const std::vector<Bounds>& text) {
  std::vector<float> heights;
  Bounds area;
  for (const Bounds& line : text) {
    heights.push_back(line.height());
    area.add(line);
  }
  const float line_height = std::max(median(heights), 4.0F);
  area = area.grown(3 * line_height);
  const Bounds whole =
      bounds_of(box_of({0, 0, 1.0F * image.width, 1.0F * image.height}), direction);
  area.left = whole.left;
  area.right = whole.right;
  const float step = std::ceil(std::sqrt(area.width() * area.height() / 20e6F));
  const Patch patch(image, direction, area, step);
  Rules runs = find_runs(patch, std::max(static_cast<int>(0.15F * line_height / step), 2),
                         std::max(static_cast<int>(line_height / step), 6));
  // So many are the grain of a picture.
  if (runs.across.size() + runs.down.size() > 50'000) return {};

  for (std::vector<Bounds>* kind : {&runs.across, &runs.down}) {
    for (Bounds& run : *kind) {
      run = {area.left + run.left * step, area.top + run.top * step, area.left + run.right * step,
             area.top + run.bottom * step};
    }
    std::erase_if(*kind, [&](const Bounds& run) {
      return std::ranges::any_of(text, [&](const Bounds& line) {
        const float slack = 0.15F * line.height();
        return run.top > line.top - slack && run.bottom < line.bottom + slack &&
               run.left > line.left - 2 * slack && run.right < line.right + 2 * slack;
      });
    });
  }
  std::ranges::transform(runs.down, runs.down.begin(), transposed);
  Rules rules{join_runs(std::move(runs.across), line_height, 2 * line_height),
              join_runs(std::move(runs.down), line_height, line_height)};
  std::ranges::transform(rules.down, rules.down.begin(), transposed);
  return rules;
}

Print measure_print(ImageView image, const Line& line) {
  const Point direction = direction_of(line.box);
  Bounds bounds = bounds_of(line.box, direction);
  const std::u32string text = decode_utf8(line.text);
  Print print{0.75F * bounds.height()};
  const float step = std::max(bounds.height() / 64, 1.0F);
  const Patch patch(image, direction, bounds, step);
  const int contrast = patch.level_above(0.985F);
  if (contrast < 24 || patch.height < 6) return print;

  std::vector<float> rows(patch.height);
  std::vector<float> edges(patch.height);
  for (int y = 0; y < patch.height; ++y) {
    const std::uint8_t* row = patch.row(y);
    int ink = 0;
    int change = 0;
    int before = 0;
    for (int x = 0; x < patch.width; ++x) {
      const int level = 4 * row[x] > contrast ? std::min<int>(row[x], contrast) : 0;
      ink += level;
      change += std::abs(level - before);
      before = level;
    }
    rows[y] = static_cast<float>(ink);
    edges[y] = static_cast<float>(change);
  }
  // Unlike ink, edges do not count an underline or a rule.
  const auto peak = std::ranges::max_element(edges);
  auto top = peak;
  auto base = peak;
  while (top != edges.begin() && *(top - 1) > 0.015F * *peak) --top;
  while (base != edges.end() && *base > 0.35F * *peak) ++base;
  if (base - top < 4) return print;
  print.size = (base - top) * step / ascent_of(text);
  const float ink = std::accumulate(rows.begin() + (top - edges.begin()),
                                    rows.begin() + (base - edges.begin()), 0.0F);
  print.weight = 2 * ink / std::accumulate(top, base, 0.0F) * step / print.size;
  if (!line.words.empty()) bounds.left = bounds_of(line.words[0].box, direction).left;
  print.follows_bullet = !is_mostly_right_to_left(text) && print.size < 200 &&
                         finds_bullet(image, direction, bounds, print.size, contrast / 2);
  return print;
}

}  // namespace mortar::ocr
