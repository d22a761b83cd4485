#include "image/pixels.hpp"

#include <algorithm>

#include "image/size.hpp"
#include "support/text.hpp"

namespace mortar {
namespace {

/// White under dark marks, black under light ones, and grey where there are both.
int contrasting_background(ImageView image) {
  std::int64_t dark = 0;
  std::int64_t light = 0;
  for (int y = 0; y < image.height; ++y) {
    const std::uint8_t* pixel = image.row(y);
    for (int x = 1; x < image.width; ++x, pixel += 4) {
      // Only what borders on transparency can vanish into the background.
      const std::uint8_t* next = pixel + 4;
      const std::uint8_t* solid = next[3] > pixel[3] ? next : pixel;
      const bool is_dark = solid[0] + 2 * solid[1] + solid[2] < 4 * 150;
      (is_dark ? dark : light) += std::abs(next[3] - pixel[3]);
    }
  }
  if (light * 20 <= dark) return 255;
  return dark * 20 <= light ? 0 : 150;
}

}  // namespace

namespace detail {

void check_view(ImageView image) {
  checked_size(image.width, image.height, image.format, image.stride);
  if (image.data == nullptr) fail(ErrorCode::invalid_argument, "the image's data pointer is null");
}

std::array<int, 3> channel_offsets(PixelFormat format) {
  if (format == PixelFormat::grey) return {0, 0, 0};
  if (format == PixelFormat::bgr || format == PixelFormat::bgra) return {0, 1, 2};
  return {2, 1, 0};
}

Image flatten(ImageView image) { return lay_on(image, contrasting_background(image)); }

Image lay_on(ImageView image, int background) {
  Image flat(image.width, image.height,
             image.format == PixelFormat::rgba ? PixelFormat::rgb : PixelFormat::bgr);
  for (int y = 0; y < image.height; ++y) {
    const std::uint8_t* from = image.row(y);
    std::uint8_t* to = flat.row(y);
    for (int x = 0; x < image.width; ++x, from += 4, to += 3) {
      const int behind = background * (255 - from[3]) + 127;
      for (int channel = 0; channel < 3; ++channel) {
        to[channel] = (from[channel] * from[3] + behind) / 255;
      }
    }
  }
  return flat;
}

Image orient(Image image, int orientation) {
  if (orientation < 2 || orientation > 8) return image;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const int size = bytes_per_pixel(image.format());
  const std::ptrdiff_t across = from_right ? -size : size;
  const std::ptrdiff_t down = std::ptrdiff_t{from_bottom ? -size : size} * image.width();
  const std::uint8_t* first =
      image.row(from_bottom ? image.height() - 1 : 0) + (from_right ? image.width() - 1 : 0) * size;

  Image shown(transposed ? image.height() : image.width(),
              transposed ? image.width() : image.height(), image.format());
  const std::ptrdiff_t x_step = transposed ? down : across;
  const std::ptrdiff_t y_step = transposed ? across : down;
  for (int y = 0; y < shown.height(); ++y) {
    std::uint8_t* to = shown.row(y);
    for (int x = 0; x < shown.width(); ++x) {
      const std::uint8_t* from = first + y * y_step + x * x_step;
      *to++ = from[0];
      if (size == 1) continue;
      *to++ = from[1];
      *to++ = from[2];
      if (size == 4) *to++ = from[3];
    }
  }
  return shown;
}

Colour border_colour(ImageView image) {
  const int size = bytes_per_pixel(image.format);
  const std::array<int, 3> offsets = channel_offsets(image.format);
  Colour colour{};
  std::vector<std::uint8_t> values;
  for (int channel = 0; channel < 3; ++channel) {
    values.clear();
    const auto add = [&](int x, int y) {
      values.push_back(image.row(y)[x * size + offsets[channel]]);
    };
    for (int x = 0; x < image.width; x += 2) {
      add(x, 0);
      add(x, image.height - 1);
    }
    for (int y = 0; y < image.height; y += 2) {
      add(0, y);
      add(image.width - 1, y);
    }
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), middle, values.end());
    colour[channel] = *middle;
  }
  return colour;
}

}  // namespace detail
}  // namespace mortar
