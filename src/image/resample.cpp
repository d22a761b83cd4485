#include "image/resample.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "image/blend.hpp"
#include "image/pixels.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;

namespace {

double triangle(double distance) { return std::max(1 - distance, 0.0); }

/// Catmull and Rom's spline.
double cubic(double distance) {
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? -0.5 * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// The taps along one axis, counted from `first`. They read `count` pixels of the source.
struct Axis {
  Taps taps;
  int first = 0;
  int count = 0;
};

/// The filter is as wide as the pixels of whichever image is the coarser.
Axis plan_axis(int size, const Extent& extent, Filter filter) {
  const auto weigh = filter == Filter::bicubic ? cubic : triangle;
  const double step = size / static_cast<double>(extent.resized);
  const double spread = std::max(step, 1.0);
  const double reach = filter == Filter::bicubic ? 2 * spread : spread;
  const auto nearest_edge = [&](double place) {
    return static_cast<int>(std::clamp<double>(std::floor(place + 0.5), 0, size));
  };

  Axis axis;
  std::vector<double> weights;
  for (int position = 0; position < extent.count; ++position) {
    const double centre = (static_cast<double>(extent.first + position) + 0.5) * step;
    const int first = nearest_edge(centre - reach);
    const int end = nearest_edge(centre + reach);
    if (position == 0) axis.first = first;
    axis.count = end - axis.first;
    axis.taps.runs.push_back({first - axis.first, end - first});

    weights.clear();
    double total = 0;
    for (int source = first; source < end; ++source) {
      total += weights.emplace_back(weigh(std::abs(source - centre + 0.5) / spread));
    }
    for (const double weight : weights) {
      axis.taps.weights.push_back(std::lround(weight / total * (1 << weight_bits)));
    }
  }
  return axis;
}

/// Resizes along the rows. A band of them is turned on its side, so that each of its columns is one
/// line of bytes, and whole lines can be blended.
template <int Size>
void resample_rows(ImageView image, const Axis& across, int top, Image& result) {
  constexpr int length = line_unit * Size;
  // Four bytes are quicker to copy than three. The next copy overwrites the spare one.
  constexpr int word = Size == 3 ? 4 : Size;
  const std::size_t width = across.taps.runs.size();
  std::vector<std::uint8_t> turned(static_cast<std::size_t>(across.count) * length);
  std::vector<std::uint8_t> blended(width * length);
  std::array<const std::uint8_t*, line_unit> rows{};
  for (int band = 0; band < result.height(); band += line_unit) {
    const int height = std::min(line_unit, result.height() - band);
    for (int y = 0; y < line_unit; ++y) {
      rows[y] = image.row(top + band + std::min(y, height - 1)) + across.first * Size;
    }
    std::uint8_t* to = turned.data();
    const int last = (across.count - 1) * Size;
    for (int at = 0; at < last; at += Size) {
      for (int y = 0; y < line_unit; ++y, to += Size) std::memcpy(to, rows[y] + at, word);
    }
    for (int y = 0; y < line_unit; ++y, to += Size) std::memcpy(to, rows[y] + last, Size);

    blend_lines(turned.data(), length, across.taps, blended.data());

    for (int y = 0; y < height; ++y) {
      to = result.row(band + y);
      const std::uint8_t* from = &blended[y * Size];
      for (std::size_t x = 1; x < width; ++x, to += Size, from += length) {
        std::memcpy(to, from, word);
      }
      std::memcpy(to, from, Size);
    }
  }
}

/// Rows first, and rounded to bytes in between, as in Pillow: a cubic filter overshoots at an edge,
/// so the order decides what is clipped.
Image rows_then_columns(ImageView image, const Extent& across, const Extent& down, Filter filter) {
  const Axis columns = plan_axis(image.width, across, filter);
  const Axis rows = plan_axis(image.height, down, filter);
  const int width = (across.count + line_unit - 1) / line_unit * line_unit;
  const std::size_t size = bytes_per_pixel(image.format);
  Image narrowed(width, rows.count, image.format);
  (size == 1 ? resample_rows<1> : resample_rows<3>)(image, columns, rows.first, narrowed);
  Image result(width, down.count, image.format);
  blend_lines(narrowed.row(0), width * size, rows.taps, result.row(0));
  return result;
}

}  // namespace

Image detail::resample(ImageView image, const Extent& across, const Extent& down, Filter filter) {
  if (image.height / 100 <= image.width || down.resized >= image.height) {
    return rows_then_columns(image, across, down, filter);
  }
  // Widening a tall sliver before it is shortened could take gigabytes.
  const Image shortened = rows_then_columns(image, {image.width, 0, image.width}, down, filter);
  return rows_then_columns(left_part(shortened, image.width), across, {down.count, 0, down.count},
                           filter);
}

Image resize(ImageView image, int width, int height, PixelFormat format) {
  check_view(image);
  if (bytes_per_pixel(format) != 3) {
    fail(ErrorCode::invalid_argument, "an image can be resized to RGB or BGR only");
  }
  if (has_alpha(image)) return resize(flatten(image), width, height, format);

  Image resized(width, height, format);
  Image source = resample(image, {width, 0, width}, {height, 0, height}, Filter::bilinear);
  const std::array<int, 3> from = channel_offsets(image.format);
  const std::array<int, 3> to = channel_offsets(format);
  const int size = bytes_per_pixel(image.format);
  for (int y = 0; y < height; ++y) {
    const std::uint8_t* given = source.row(y);
    std::uint8_t* pixel = resized.row(y);
    for (int x = 0; x < width; ++x, given += size, pixel += 3) {
      for (int channel = 0; channel < 3; ++channel) pixel[to[channel]] = given[from[channel]];
    }
  }
  return resized;
}

}  // namespace mortar
