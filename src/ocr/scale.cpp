#include "ocr/scale.hpp"

#include <algorithm>
#include <map>

#include "ocr/geometry.hpp"

namespace mortar::ocr {
namespace {

// Line heights in the detector's pixels.
constexpr float small_height = 15;
constexpr float good_height = 22;

/// The side of the squares in which contrast is measured.
constexpr int cell = 16;

bool contains(const Bounds& bounds, Point point) {
  return point.x > bounds.left && point.x < bounds.right && point.y > bounds.top &&
         point.y < bounds.bottom;
}

float spread_in_cell(const float* row, std::size_t stride) {
  std::array<float, cell> low;
  std::copy_n(row, cell, low.begin());
  std::array<float, cell> high = low;
  for (int y = 0; y < cell; ++y, row += stride) {
    for (int x = 0; x < cell; ++x) {
      low[x] = std::min(low[x], row[x]);
      high[x] = std::max(high[x], row[x]);
    }
  }
  return std::ranges::max(high) - std::ranges::min(low);
}

}  // namespace

float first_scale(float width, float height) {
  const float by_area = std::sqrt(700'000 / (width * height));
  const float by_short_side = 512 / std::min(width, height);
  return std::clamp(std::max(by_area, by_short_side), 0.25F, 1.0F);
}

float small_print_height(const std::vector<Line>& lines) {
  const bool has_long =
      std::ranges::any_of(lines, [](const Line& line) { return elongation(line) >= 2; });
  std::vector<float> heights;
  for (const Line& line : lines) {
    if (!has_long || elongation(line) >= 2) heights.push_back(thickness(line));
  }
  std::ranges::sort(heights);
  return heights.empty() ? 0 : heights[heights.size() / 5];
}

bool is_too_small(float height, float scale) { return height > 0 && height * scale < small_height; }

float scale_for(float height) { return good_height / height; }

float thickness(const Line& line) { return std::min(width_of(line.box), height_of(line.box)); }

float elongation(const Line& line) {
  return std::max(aspect_of(line.box), 1 / aspect_of(line.box));
}

bool is_on_a_line(Point point, const std::vector<Line>& lines) {
  return std::ranges::any_of(
      lines, [&](const Line& line) { return contains(bounds_of(line.box), point); });
}

Contrast measure_contrast(const detail::Planes& tile, const detail::Normalisation& normalisation) {
  Contrast contrast;
  for (int top = 0; top < tile.height; top += cell) {
    for (int left = 0; left < tile.width; left += cell) {
      float range = 0;
      for (int channel = 0; channel < 3; ++channel) {
        const float* corner =
            tile.data + channel * tile.plane_stride + top * tile.row_stride + left;
        range = std::max(
            range, spread_in_cell(corner, tile.row_stride) * normalisation.deviation[channel]);
      }
      if (range > 0.04F) contrast.is_blank = false;
      if (range > 0.15F) contrast.detail.push_back({left + cell / 2.0F, top + cell / 2.0F});
    }
  }
  return contrast;
}

std::vector<Point> unexplained_places(const std::vector<Point>& detail,
                                      const std::vector<Line>& lines, float side) {
  std::vector<Bounds> explained;
  explained.reserve(lines.size());
  for (const Line& line : lines) explained.push_back(bounds_of(line.box).grown(side / 10));
  struct Cluster {
    int count = 0;
    Point sum;
  };
  std::map<std::pair<int, int>, Cluster> squares;
  for (const Point point : detail) {
    if (std::ranges::any_of(explained, [&](const Bounds& line) { return contains(line, point); })) {
      continue;
    }
    Cluster& cluster =
        squares[{static_cast<int>(point.y / side), static_cast<int>(point.x / side)}];
    cluster = {cluster.count + 1, cluster.sum + point};
  }

  std::vector<Cluster> clusters;
  for (const auto& [square, cluster] : squares) {
    if (cluster.count >= 4) clusters.push_back(cluster);
  }
  std::ranges::sort(clusters, std::greater(), &Cluster::count);
  clusters.resize(std::min<std::size_t>(clusters.size(), 3));
  std::vector<Point> places;
  places.reserve(clusters.size());
  for (const Cluster& cluster : clusters) places.push_back(cluster.sum * (1.0F / cluster.count));
  return places;
}

}  // namespace mortar::ocr
