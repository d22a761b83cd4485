#pragma once

#include <cstdint>

#include <mortar/preprocess.hpp>

namespace mortar::detail {

/// One side of a resized image, and the stretch of it that is wanted.
struct Extent {
  std::int64_t resized;
  std::int64_t first;
  int count;
};

/// A part of the resized image, with the bytes that Pillow gives. The image has no alpha, and the
/// result has its format. The result may be wider than asked; the extra columns mean nothing.
Image resample(ImageView image, const Extent& across, const Extent& down, Filter filter);

/// The first `width` columns.
inline ImageView left_part(ImageView image, int width) {
  return {image.data, width, image.height, image.format,
          static_cast<std::size_t>(image.row(1) - image.data)};
}

}  // namespace mortar::detail
