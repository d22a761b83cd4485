#include <algorithm>
#include <cmath>
#include <vector>

#include "image/pixels.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;

namespace {

/// The run of source pixels that make one pixel of the result, along one axis.
struct Taps {
  int first = 0;
  std::vector<float> weights;
};

/// A triangle that reaches to the neighbours' centres in whichever image is the coarser.
Taps taps_for(int position, int from_size, int to_size) {
  const double step = static_cast<double>(from_size) / to_size;
  const double reach = std::max(step, 1.0);
  const double centre = (position + 0.5) * step;
  Taps taps{.first = static_cast<int>(std::max(std::round(centre - reach), 0.0))};
  const int end = static_cast<int>(std::min<double>(std::round(centre + reach), from_size));
  double total = 0;
  for (int source = taps.first; source < end; ++source) {
    total += taps.weights.emplace_back(1 - std::abs(source + 0.5 - centre) / reach);
  }
  for (float& weight : taps.weights) weight /= static_cast<float>(total);
  return taps;
}

void blend_rows(ImageView image, const Taps& taps, std::span<float> blended) {
  std::ranges::fill(blended, 0.0F);
  int y = taps.first;
  for (const float weight : taps.weights) {
    const std::uint8_t* row = image.row(y++);
    for (std::size_t at = 0; at < blended.size(); ++at) blended[at] += weight * row[at];
  }
}

}  // namespace

Image resize(ImageView image, int width, int height, PixelFormat format) {
  check_view(image);
  if (bytes_per_pixel(format) != 3) {
    fail(ErrorCode::invalid_argument, "an image can be resized to RGB or BGR only");
  }
  if (has_alpha(image)) return resize(flatten(image), width, height, format);

  Image resized(width, height, format);
  std::vector<Taps> columns(width);
  for (int x = 0; x < width; ++x) columns[x] = taps_for(x, image.width, width);
  const std::array<int, 3> from = channel_offsets(image.format);
  const std::array<int, 3> to = channel_offsets(format);
  const std::size_t size = bytes_per_pixel(image.format);
  std::vector<float> blended(size * image.width);
  for (int y = 0; y < height; ++y) {
    blend_rows(image, taps_for(y, image.height, height), blended);
    std::uint8_t* pixel = resized.row(y);
    for (const Taps& taps : columns) {
      Colour sum{0.5F, 0.5F, 0.5F};  // So that the conversion rounds.
      const float* source = &blended[size * taps.first];
      for (const float weight : taps.weights) {
        for (int channel = 0; channel < 3; ++channel)
          sum[channel] += weight * source[from[channel]];
        source += size;
      }
      for (int channel = 0; channel < 3; ++channel) {
        pixel[to[channel]] = static_cast<std::uint8_t>(std::min(sum[channel], 255.0F));
      }
      pixel += 3;
    }
  }
  return resized;
}

}  // namespace mortar
