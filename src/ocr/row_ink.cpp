#include "ocr/row_ink.hpp"

#include <algorithm>
#include <numeric>

#include "ocr/unicode.hpp"
#include "ocr/words.hpp"

namespace mortar::ocr {
namespace {

/// Samples in a line's height.
constexpr float resolution = 24;
/// How far a row is followed, and how much is seen above and below it, in the line's heights.
constexpr float reach = 12;
constexpr float margin = 0.25F;

using Histogram = std::array<int, 256>;

int quantile(const Histogram& counts, float share) {
  Histogram sums;
  std::partial_sum(counts.begin(), counts.end(), sums.begin());
  return std::ranges::lower_bound(sums, share * sums.back(), std::less()) - sums.begin();
}

TextMap crop_grey(Job& job, const RowInk& row) {
  const auto width = static_cast<int>(row.seen.width() * resolution);
  const auto height = static_cast<int>(row.seen.height() * resolution);
  const std::size_t size = static_cast<std::size_t>(width) * height;
  std::vector<float> planes(3 * size);
  job.crop(row.box_of(row.seen), {{0, 0, 0}, {1, 1, 1}},
           {planes.data(), width, height, size / height, size});
  TextMap map{width, height, std::vector<std::uint8_t>(size)};
  std::uint8_t* levels = map.levels.data();
  const float* blue = planes.data();
  for (std::size_t at = 0; at < size; ++at) {
    levels[at] =
        static_cast<std::uint8_t>(63.7F * (blue[at] + 2 * blue[at + size] + blue[at + 2 * size]));
  }
  return map;
}

/// Makes the line's paper 0 and its ink 255, be it dark or light. Fails if they hardly differ.
bool stretch_contrast(TextMap& map, const RowInk& row) {
  Histogram counts{};
  const auto left = static_cast<int>(-row.seen.left * resolution);
  const int right = std::min(left + static_cast<int>(row.length * resolution), map.width);
  for (int y = 0; y < map.height; y += 2) {
    for (int x = left; x < right; ++x) ++counts[map.levels[y * map.width + x]];
  }
  const int paper = quantile(counts, 0.5F);
  const int dark = quantile(counts, 0.02F) - paper;
  const int light = quantile(counts, 0.98F) - paper;
  const int contrast = -dark >= light ? dark : light;
  if (std::abs(contrast) < 24) return false;
  const float gain = 255.0F / contrast;
  for (std::uint8_t& level : map.levels)
    level = std::clamp(static_cast<int>((level - paper) * gain), 0, 255);
  return true;
}

/// Short, or with a number at one end.
bool may_be_cell(const Line& line) {
  if (aspect_of(line.box) < 6) return true;
  const std::u32string text = decode_utf8(line.text);
  return aspect_of(line.box) < 200 && (!is_letter(text[0]) || is_digit(text.back()));
}

void find_ink(Job& job, RowInk& row) {
  TextMap map = crop_grey(job, row);
  if (!stretch_contrast(map, row)) return;
  row.blobs = find_blobs(map, 0.35F);
  const float step = row.seen.width() / map.width;
  for (Blob& blob : row.blobs) {
    blob.left = row.seen.left + blob.left * step;
    blob.right = row.seen.left + blob.right * step;
    blob.top = row.seen.top + blob.top / resolution;
    blob.bottom = row.seen.top + blob.bottom / resolution;
  }
  std::ranges::sort(row.blobs, {}, &Blob::left);
}

}  // namespace

Box RowInk::box_of(const Bounds& part) const {
  Box box = ocr::box_of(part, direction);
  for (Point& corner : box) corner = origin + corner * unit;
  return box;
}

std::vector<RowInk> measure_rows(Job& job, const std::vector<Line>& lines, Point direction) {
  std::vector<Bounds> places;
  places.reserve(lines.size());
  for (const Line& line : lines) {
    if (!is_lone(line)) places.push_back(bounds_of(line.box, direction));
  }
  const Bounds page = bounds_of(job.frame(), direction);

  std::vector<RowInk> rows(lines.size());
  job.for_each(lines.size(), [&](std::size_t index) {
    const Box& box = lines[index].box;
    if (lines[index].score < 0.8F || dot(direction_of(box), direction) < 0.99F) return;
    if (!may_be_cell(lines[index])) return;
    const Bounds own = bounds_of(box, direction);
    float before = own.left - page.left;
    float after = page.right - own.right;
    for (const Bounds& other : places) {
      if (row_overlap(own, other) < 0.4F) continue;
      if (other.left < own.left) before = std::min(before, own.left - other.right);
      if (other.right > own.right) after = std::min(after, other.left - own.right);
    }

    RowInk& row = rows[index];
    // A short box is level, whatever its row does.
    row.direction = aspect_of(box) > 5 ? direction_of(box) : direction;
    row.unit = height_of(box);
    row.length = aspect_of(box);
    row.origin = point_in(box, 0.5F, 0.5F) - row.box_of({0, 0, row.length / 2, 0.5F})[2];
    row.seen = {-std::clamp(before / row.unit, 0.1F, reach), -margin,
                row.length + std::clamp(after / row.unit, 0.1F, reach), 1 + margin};
    find_ink(job, row);
  });
  return rows;
}

}  // namespace mortar::ocr
