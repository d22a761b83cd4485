#include "ocr/text_map.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

namespace mortar::ocr {
namespace {

/// Text pixels side by side, and a link towards the first run of their region.
struct Run {
  int y;
  int begin;
  int end;
  std::size_t parent;
};

std::size_t root_of(std::vector<Run>& runs, std::size_t index) {
  while (runs[index].parent != index) index = runs[index].parent = runs[runs[index].parent].parent;
  return index;
}

const std::uint8_t* row_of(const TextMap& map, int y) {
  return map.levels.data() + static_cast<std::size_t>(y) * map.width;
}

void add_runs(const TextMap& map, int y, const BoxRules& rules, std::vector<Run>& runs) {
  const std::uint8_t* row = row_of(map, y);
  const std::uint8_t* above = rules.dilate && y > 0 ? row_of(map, y - 1) : row;
  const int threshold = static_cast<int>(rules.pixel_threshold * 255);
  const auto is_text = [&](int x) { return std::max(row[x], above[x]) > threshold; };
  for (int x = 0; x < map.width; ++x) {
    if (!is_text(x)) continue;
    const int begin = x;
    while (x < map.width && is_text(x)) ++x;
    runs.push_back({y, begin, std::min(x + (rules.dilate ? 1 : 0), map.width), runs.size()});
  }
}

/// Regions of runs that touch, corners included.
std::vector<std::vector<Run>> find_regions(const TextMap& map, const BoxRules& rules) {
  std::vector<Run> runs;
  const auto link = [&](std::size_t a, std::size_t b) {
    const auto [first, second] = std::minmax({root_of(runs, a), root_of(runs, b)});
    runs[second].parent = first;
  };
  std::size_t above = 0;
  for (int y = 0; y < map.height; ++y) {
    const std::size_t row = runs.size();
    add_runs(map, y, rules, runs);
    for (std::size_t run = row; run < runs.size(); ++run) {
      if (run > row && runs[run - 1].end == runs[run].begin) link(run - 1, run);
      while (above < row && runs[above].end < runs[run].begin) ++above;
      for (std::size_t other = above; other < row && runs[other].begin <= runs[run].end; ++other) {
        link(other, run);
      }
    }
    above = row;
  }

  std::vector<std::vector<Run>> regions;
  std::vector<std::size_t> region_of(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const std::size_t root = root_of(runs, run);
    if (root == run) {
      region_of[run] = regions.size();
      regions.emplace_back();
    }
    regions[region_of[root]].push_back(runs[run]);
  }
  return regions;
}

std::optional<Line> line_of(const std::vector<Run>& region, const TextMap& map,
                            const BoxRules& rules) {
  std::vector<Point> outline;
  double sum = 0;
  double count = 0;
  // Dilation adds to the right and below, so the middle moves by half a pixel.
  const float to_centre = rules.dilate ? 0.0F : 0.5F;
  for (const Run& run : region) {
    outline.push_back({run.begin + to_centre, run.y + to_centre});
    outline.push_back({run.end - 1 + to_centre, run.y + to_centre});
    sum += std::accumulate(row_of(map, run.y) + run.begin, row_of(map, run.y) + run.end, 0);
    count += run.end - run.begin;
  }
  const auto score = static_cast<float>(sum / count / 255);
  if (score < rules.box_threshold) return std::nullopt;

  Point direction = tightest_direction(outline);
  Bounds core = bounds_of(outline, direction);
  const auto [short_side, long_side] = std::minmax({core.width(), core.height()});
  if (short_side < rules.min_size) return std::nullopt;

  // The tightest rectangle around a short blob points almost anywhere.
  const Bounds level = bounds_of(outline);
  const float allowance = long_side < 2 * short_side ? 2.0F : 1.2F;
  if (long_side < 5 * short_side &&
      level.width() * level.height() < allowance * short_side * long_side) {
    direction = {1, 0};
    core = level;
  }
  const float half_perimeter = std::max(core.width() + core.height(), 1.0F);
  const float growth = rules.unclip_ratio * core.width() * core.height() / (2 * half_perimeter);
  Bounds grown = core.grown(std::max(growth, 0.5F));
  // The core often stops short of a line's first and last strokes.
  const float end_margin = grown.width() > grown.height() ? 0.1F * grown.height() : 0;
  grown.left -= end_margin;
  grown.right += end_margin;
  return Line{.score = score, .box = box_of(grown, direction)};
}

bool try_to_join(Line& line, const Line& other) {
  const bool is_wider = width_of(line.box) >= width_of(other.box);
  const Point direction = direction_of(is_wider ? line.box : other.box);
  Bounds bounds = bounds_of(line.box, direction);
  const Bounds next = bounds_of(other.box, direction);
  const float gap = std::max(bounds.left, next.left) - std::min(bounds.right, next.right);
  const float lower = std::min(bounds.height(), next.height());
  if (gap > 0) return false;
  for (const Point corner : other.box) bounds.add(corner, direction);
  const bool upright = aspect_of(line.box) > 0.5F && aspect_of(other.box) > 0.5F;
  // A lone character is sometimes found twice, in one box within another.
  const bool nested =
      std::max(share_within(line.box, other.box), share_within(other.box, line.box)) > 0.95F;
  if (!upright || bounds.height() > (nested ? 2 : 1.4F) * lower) return false;
  line = {.score = is_wider ? line.score : other.score, .box = box_of(bounds, direction)};
  return true;
}

}  // namespace

std::vector<Line> find_lines(const TextMap& map, const BoxRules& rules) {
  std::vector<Line> lines;
  for (const std::vector<Run>& region : find_regions(map, rules)) {
    if (std::optional<Line> line = line_of(region, map, rules)) lines.push_back(std::move(*line));
  }
  return lines;
}

std::vector<Blob> find_blobs(const TextMap& map, float threshold) {
  std::vector<Blob> blobs;
  for (const auto& region : find_regions(map, {.pixel_threshold = threshold, .dilate = false})) {
    Blob& blob = blobs.emplace_back();
    for (const Run& run : region) {
      blob.add({1.0F * run.begin, 1.0F * run.y}, {1, 0});
      blob.add({1.0F * run.end, run.y + 1.0F}, {1, 0});
      blob.fill += run.end - run.begin;
      const std::uint8_t* row = row_of(map, run.y);
      blob.peak = std::max(blob.peak, *std::max_element(row + run.begin, row + run.end));
    }
    blob.fill /= blob.width() * blob.height();
  }
  return blobs;
}

void join_touching(std::vector<Line>& lines) {
  const auto top_of = [](const Line& line) { return bounds_of(line.box).top; };
  std::ranges::sort(lines, {}, top_of);
  for (std::size_t index = 0; index < lines.size(); ++index) {
    float bottom = bounds_of(lines[index].box).bottom;
    for (std::size_t other = index + 1; other < lines.size() && top_of(lines[other]) < bottom;) {
      if (try_to_join(lines[index], lines[other])) {
        lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(other));
        bottom = bounds_of(lines[index].box).bottom;
        other = index;  // The longer box may now touch one that was passed over.
      }
      ++other;
    }
  }
}

}  // namespace mortar::ocr
