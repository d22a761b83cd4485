#pragma once

#include <array>
#include <cstddef>

#include <mortar/image.hpp>

#include "image/pixels.hpp"

namespace mortar::detail {

/// Turns a byte of blue, green or red into a model's input: (byte / 255 - mean) / deviation.
struct Normalisation {
  std::array<float, 3> mean{0.5F, 0.5F, 0.5F};
  std::array<float, 3> deviation{0.5F, 0.5F, 0.5F};
};

/// Three planes of floats: blue, green and red.
struct Planes {
  float* data;
  int width;
  int height;
  std::size_t row_stride;
  std::size_t plane_stride;
};

/// The x and y of the points that land on the output's top-left, top-right, bottom-right and
/// bottom-left corners. Pixel (0, 0) covers the square from (0, 0) to (1, 1).
using Corners = std::array<std::array<float, 2>, 4>;

/// Crops, turns, resizes and normalises in one pass, in perspective. It averages when it shrinks.
/// Whatever lies outside the image takes the colour `outside`.
void warp(ImageView image, const Corners& corners, const Colour& outside,
          const Normalisation& normalisation, const Planes& output);

}  // namespace mortar::detail
