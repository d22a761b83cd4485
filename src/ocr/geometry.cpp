#include "ocr/geometry.hpp"

#include <algorithm>

namespace mortar::ocr {
namespace {

float cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }

Point down_from(Point direction) { return {-direction.y, direction.x}; }

/// Andrew's monotone chain.
std::vector<Point> convex_hull(std::vector<Point> points) {
  std::ranges::sort(points, [](Point a, Point b) { return a.y != b.y ? a.y < b.y : a.x < b.x; });
  std::vector<Point> hull;
  for (int side = 0; side < 2 && !points.empty(); ++side) {
    const std::size_t start = hull.size();
    for (const Point point : points) {
      while (hull.size() >= start + 2 &&
             cross(hull.back() - hull[hull.size() - 2], point - hull.back()) <= 0) {
        hull.pop_back();
      }
      hull.push_back(point);
    }
    hull.pop_back();
    std::ranges::reverse(points);
  }
  return hull;
}

}  // namespace

bool is_convex(const Box& box) {
  for (int index = 0; index < 4; ++index) {
    const Box from_here = turned(box, index);
    const float turn = cross(from_here[1] - from_here[0], from_here[2] - from_here[1]);
    if (!std::isfinite(turn) || turn <= 0) return false;
  }
  return true;
}

Point direction_of(const Box& box) {
  const Point along = (box[1] - box[0]) + (box[2] - box[3]);
  return length(along) > 0 ? along * (1 / length(along)) : Point{1, 0};
}

int quarters_of(const Box& box) {
  const Point direction = direction_of(box);
  if (std::abs(direction.x) >= std::abs(direction.y)) return direction.x > 0 ? 0 : 2;
  return direction.y > 0 ? 1 : 3;
}

Point point_in(const Box& box, float across, float down) {
  const Point excess = (box[0] - box[1]) + (box[2] - box[3]);
  const float determinant = cross(box[1] - box[2], box[3] - box[2]);
  const float lean_across = determinant != 0 ? cross(excess, box[3] - box[2]) / determinant : 0;
  const float lean_down = determinant != 0 ? cross(box[1] - box[2], excess) / determinant : 0;
  const Point offset = (box[1] - box[0]) * ((1 + lean_across) * across) +
                       (box[3] - box[0]) * ((1 + lean_down) * down);
  return box[0] + offset * (1 / (1 + lean_across * across + lean_down * down));
}

Box slice(const Box& box, float from, float to) {
  return {point_in(box, from, 0), point_in(box, to, 0), point_in(box, to, 1),
          point_in(box, from, 1)};
}

Box turned(const Box& box, int quarters) {
  Box result;
  std::ranges::rotate_copy(box, box.begin() + quarters % 4, result.begin());
  return result;
}

std::vector<Box> boxes_of(const std::vector<Line>& lines) {
  std::vector<Box> boxes;
  boxes.reserve(lines.size());
  for (const Line& line : lines) boxes.push_back(line.box);
  return boxes;
}

void clip(Box& box, int width, int height) {
  for (Point& corner : box) {
    corner = {std::clamp<float>(corner.x, 0, width), std::clamp<float>(corner.y, 0, height)};
  }
}

void clip(std::vector<Line>& lines, int width, int height) {
  for (Line& line : lines) {
    clip(line.box, width, height);
    for (Word& word : line.words) clip(word.box, width, height);
  }
}

void Bounds::add(Point point, Point direction) {
  const float along = dot(point, direction);
  const float down = dot(point, down_from(direction));
  left = std::min(left, along);
  right = std::max(right, along);
  top = std::min(top, down);
  bottom = std::max(bottom, down);
}

void Bounds::add(const Bounds& other) {
  *this = {std::min(left, other.left), std::min(top, other.top), std::max(right, other.right),
           std::max(bottom, other.bottom)};
}

float median(std::vector<float> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

Box box_of(const Bounds& bounds, Point direction) {
  const auto at = [&](float along, float down) {
    return direction * along + down_from(direction) * down;
  };
  return {at(bounds.left, bounds.top), at(bounds.right, bounds.top),
          at(bounds.right, bounds.bottom), at(bounds.left, bounds.bottom)};
}

float row_overlap(const Bounds& a, const Bounds& b) {
  const float shared = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  return shared / std::max(std::min(a.height(), b.height()), 1e-3F);
}

float share_within(const Box& box, const Box& other) {
  const Point direction = direction_of(other);
  const Bounds a = bounds_of(box, direction);
  const Bounds b = bounds_of(other, direction);
  const float width = std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F);
  const float height = std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F);
  return width * height / std::max(a.width() * a.height(), 1e-3F);
}

Point tightest_direction(std::vector<Point> points) {
  const std::vector<Point> hull = convex_hull(std::move(points));
  Point best{1, 0};
  float least_area = INFINITY;
  for (std::size_t index = 0; index < hull.size(); ++index) {
    const Point edge = hull[(index + 1) % hull.size()] - hull[index];
    if (length(edge) == 0) continue;
    const Point direction = edge * (1 / length(edge));
    const Bounds bounds = bounds_of(hull, direction);
    if (bounds.width() * bounds.height() < least_area) {
      least_area = bounds.width() * bounds.height();
      best = direction;
    }
  }
  if (std::abs(best.y) > std::abs(best.x)) best = down_from(best);
  return best.x < 0 ? best * -1 : best;
}

}  // namespace mortar::ocr
