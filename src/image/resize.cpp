#include <cmath>

#include "image/warp.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;

Image resize(ImageView image, int width, int height, PixelFormat format) {
  check_view(image);
  if (bytes_per_pixel(format) != 3) {
    fail(ErrorCode::invalid_argument, "an image can be resized to RGB or BGR only");
  }
  if (has_alpha(image)) return resize(flatten(image), width, height, format);

  constexpr Normalisation unchanged{{0, 0, 0}, {1 / 255.0F, 1 / 255.0F, 1 / 255.0F}};
  const std::array<int, 3> offsets = channel_offsets(format);
  const auto right = static_cast<float>(image.width);
  const auto source_row = [&](int y) {
    return static_cast<float>(1.0 * y * image.height / height);
  };
  Image resized(width, height, format);
  const auto length = static_cast<std::size_t>(width);
  std::vector<float> planes(3 * length);
  for (int y = 0; y < height; ++y) {
    const float top = source_row(y);
    const float bottom = source_row(y + 1);
    warp(image, {{{0, top}, {right, top}, {right, bottom}, {0, bottom}}}, {}, unchanged,
         {planes.data(), width, 1, length, length});
    std::uint8_t* row = resized.row(y);
    for (std::size_t channel = 0; channel < 3; ++channel) {
      for (std::size_t x = 0; x < length; ++x) {
        row[3 * x + offsets[channel]] = std::lrint(planes[channel * length + x]);
      }
    }
  }
  return resized;
}

}  // namespace mortar
