#pragma once

#include <limits>

#include <mortar/image.hpp>

#include "support/text.hpp"

namespace mortar::detail {

/// The bytes that such an image spans. Throws if it is empty or too large to address.
inline std::size_t checked_size(int width, int height, PixelFormat format, std::size_t stride) {
  constexpr std::size_t max_bytes = std::numeric_limits<std::int32_t>::max();
  if (width < 1 || height < 1) {
    fail(ErrorCode::invalid_argument, "an image needs at least one pixel, got ", width, 'x',
         height);
  }
  const std::uint64_t packed = static_cast<std::uint64_t>(width) * bytes_per_pixel(format);
  if (stride != 0 && stride < packed) {
    fail(ErrorCode::invalid_argument, "a row of ", width, " pixels takes ", packed,
         " bytes, but the stride is ", stride);
  }
  const std::uint64_t row = stride != 0 ? stride : packed;
  if (row > max_bytes / height) {
    fail(ErrorCode::limit_exceeded, "an image of ", width, 'x', height,
         " pixels spans more than the limit of 2 GiB");
  }
  return row * height;
}

}  // namespace mortar::detail
