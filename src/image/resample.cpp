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

/// A band of rows is turned on its side, so that each of its columns is one line of bytes, and
/// whole lines can be blended.
template <int Size>
void resample_bands(ImageView image, const Axis& across, Image& result) {
  constexpr int length = line_unit * Size;
  // Four bytes are quicker to copy than three. The next copy overwrites the spare one.
  constexpr int word = Size == 3 ? 4 : Size;
  const std::size_t width = across.taps.runs.size();
  std::vector<std::uint8_t> turned(static_cast<std::size_t>(across.count) * length);
  std::vector<std::uint8_t> blended(width * length);
  std::array<const std::uint8_t*, line_unit> rows{};
  for (int band = 0; band < result.height(); band += line_unit) {
    const int height = std::min(line_unit, result.height() - band);
    for (int y = 0; y < line_unit; ++y) rows[y] = image.row(band + std::min(y, height - 1));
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

int whole_lines(int width) { return (width + line_unit - 1) / line_unit * line_unit; }

/// Resizes along the rows, and gives as many as `image` has. It starts at the axis's first column.
Image resample_rows(ImageView image, const Axis& across) {
  Image result(whole_lines(std::ssize(across.taps.runs)), image.height, image.format);
  (image.format == PixelFormat::grey ? resample_bands<1> : resample_bands<3>)(image, across,
                                                                              result);
  return result;
}

/// Resizes along the columns of an image whose rows are whole lines.
Image resample_columns(const Image& image, const Axis& down) {
  Image result(image.width(), std::ssize(down.taps.runs), image.format());
  const std::size_t length = image.pixels().size() / image.height();
  blend_lines(image.pixels().data(), length, down.taps, result.row(0));
  return result;
}

Image in_whole_lines(ImageView image) {
  Image copy(whole_lines(image.width), image.height, image.format);
  for (int y = 0; y < image.height; ++y) {
    std::copy_n(image.row(y), image.width * bytes_per_pixel(image.format), copy.row(y));
  }
  return copy;
}

}  // namespace

Image detail::resample(ImageView image, const Extent& across, const Extent& down, Filter filter) {
  const Axis columns = plan_axis(image.width, across, filter);
  const Axis rows = plan_axis(image.height, down, filter);
  ImageView used = left_part(image, columns.count);
  used.data = image.row(rows.first) + columns.first * bytes_per_pixel(image.format);
  used.height = rows.count;
  // Bytes are rounded and clipped between the passes, so their order shows. This is Pillow 13's,
  // which also keeps a tall sliver from being widened before it is shortened.
  const std::int64_t rows_lost = image.height - down.resized;
  if (rows_lost > 0 && rows_lost > 2 * (image.width - across.resized)) {
    return resample_rows(resample_columns(in_whole_lines(used), rows), columns);
  }
  return resample_columns(resample_rows(used, columns), rows);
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
