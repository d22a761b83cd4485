#pragma once

#include <algorithm>
#include <array>

#include <mortar/image.hpp>

namespace mortar::detail {

/// Blue, green and red, each 0 to 255.
using Colour = std::array<float, 3>;

/// Throws unless the view describes pixels that can be addressed.
void check_view(ImageView image);

inline bool has_alpha(ImageView image) { return bytes_per_pixel(image.format) == 4; }

inline bool is_one_colour(const Image& image) {
  const auto bytes = image.pixels();
  const int step = bytes_per_pixel(image.format());
  return std::equal(bytes.begin() + step, bytes.end(), bytes.begin());
}

/// Where blue, green and red lie within a pixel.
std::array<int, 3> channel_offsets(PixelFormat format);

/// Lays an image with alpha on a background of this grey level.
Image lay_on(ImageView image, int background);
/// Lays it on a background that contrasts with what is drawn on it.
Image flatten(ImageView image);

/// Applies an EXIF or TIFF orientation, 1 to 8. Any other value changes nothing.
Image orient(Image image, int orientation);

/// The median colour of the outermost pixels: what the image would continue with.
Colour border_colour(ImageView image);

}  // namespace mortar::detail
