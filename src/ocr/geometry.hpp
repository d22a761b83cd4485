#pragma once

#include <cmath>
#include <vector>

#include <mortar/ocr/page.hpp>

namespace mortar::ocr {

inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
inline Point operator*(Point a, float factor) { return {a.x * factor, a.y * factor}; }
inline float dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
inline float length(Point a) { return std::sqrt(dot(a, a)); }

inline float width_of(const Box& box) {
  return (length(box[1] - box[0]) + length(box[2] - box[3])) / 2;
}
inline float height_of(const Box& box) {
  return (length(box[3] - box[0]) + length(box[2] - box[1])) / 2;
}
inline float aspect_of(const Box& box) { return width_of(box) / std::fmax(height_of(box), 1e-3F); }

/// Whether the corners are finite and go clockwise around an area, with no dent.
bool is_convex(const Box& box);

/// The unit vector along which the text runs.
Point direction_of(const Box& box);

/// The right angles by which that is turned clockwise, 0 to 3.
int quarters_of(const Box& box);

/// The point at these shares of the box's width and height, in perspective.
Point point_in(const Box& box, float across, float down);

/// The part between two shares of the box's width.
Box slice(const Box& box, float from, float to);

/// The same area, for text that is turned clockwise by this many right angles.
Box turned(const Box& box, int quarters);

std::vector<Box> boxes_of(const std::vector<Line>& lines);

/// A detector's boxes have a margin, which may reach outside the image.
void clip(Box& box, int width, int height);
void clip(std::vector<Line>& lines, int width, int height);

/// An extent along a direction, and down from it.
struct Bounds {
  float left = INFINITY;
  float top = INFINITY;
  float right = -INFINITY;
  float bottom = -INFINITY;

  float width() const { return right - left; }
  float height() const { return bottom - top; }
  float middle() const { return (top + bottom) / 2; }
  float centre() const { return (left + right) / 2; }
  Bounds grown(float by) const { return {left - by, top - by, right + by, bottom + by}; }
  void add(Point point, Point direction);
  void add(const Bounds& other);
};

template <class Points>
Bounds bounds_of(const Points& points, Point direction = {1, 0}) {
  Bounds bounds;
  for (const Point point : points) bounds.add(point, direction);
  return bounds;
}

Box box_of(const Bounds& bounds, Point direction = {1, 0});

/// Negative if one lies above the other.
inline float horizontal_gap(const Bounds& a, const Bounds& b) {
  return std::fmax(a.left, b.left) - std::fmin(a.right, b.right);
}

/// 0 if there are none.
float median(std::vector<float> values);

/// How much of the lower of the two lies beside the other: 1 for all, negative for none.
float row_overlap(const Bounds& a, const Bounds& b);

/// Roughly, the share of a box's area that lies within the rectangle `other`.
float share_within(const Box& box, const Box& other);

/// The direction, within 45 degrees of the x axis, of the smallest rectangle around the points.
Point tightest_direction(std::vector<Point> points);

}  // namespace mortar::ocr
