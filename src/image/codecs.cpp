#include "image/codecs.hpp"

#include <libexif/exif-data.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>
#include <string>

#include "image/pixels.hpp"
#include "support/text.hpp"

namespace mortar::detail {

void check_pixel_count(std::int64_t width, std::int64_t height, const ImageOptions& options) {
  if (width < 1 || height < 1) {
    fail(ErrorCode::invalid_data, "the header gives a size of ", width, 'x', height);
  }
  const std::int64_t limit =
      std::min<std::int64_t>(options.max_pixels, std::numeric_limits<int>::max());
  if (width > limit / height) {
    fail(ErrorCode::limit_exceeded, width, 'x', height, " pixels are more than the limit of ",
         limit);
  }
  // Decoders keep several rows at up to 8 bytes a pixel, before they have seen any data.
  constexpr std::int64_t max_side = 1'000'000;
  if (std::max(width, height) > max_side) {
    fail(ErrorCode::limit_exceeded, width, 'x', height, " pixels are more than the limit of ",
         max_side, " on a side");
  }
}

void check_page_count(std::int64_t count) {
  constexpr std::int64_t limit = 50'000;
  if (count > limit) {
    fail(ErrorCode::limit_exceeded, "it has more pages than the limit of ", limit, "; split it");
  }
}

Image blank_page(int width, int height, PixelFormat format) {
  Image image(width, height, format);
  blank_rows(image, 0, height);
  return image;
}

void blank_rows(Image& image, int first, int end) {
  std::fill(image.row(first), image.row(end), has_alpha(image) ? 0 : 255);
}

Image with_square_pixels(Image image, double across, double down, const ImageOptions& options) {
  // Any other ratio is more likely a slip of the program that wrote the file.
  const auto repeats = [](double ratio) {
    return ratio >= 1.75 && ratio < 4.5 ? static_cast<int>(std::lround(ratio)) : 1;
  };
  if (across <= 0 || down <= 0) return image;
  const int wider = repeats(down / across);
  const int taller = repeats(across / down);
  if (wider == taller) return image;
  check_pixel_count(image.width() * wider, image.height() * taller, options);
  Image square(image.width() * wider, image.height() * taller, image.format());
  const int size = bytes_per_pixel(image.format());
  for (int y = 0; y < square.height(); ++y) {
    const std::uint8_t* from = image.row(y / taller);
    std::uint8_t* to = square.row(y);
    if (wider == 1) {
      std::copy_n(from, image.width() * size, to);
    } else {
      for (int x = 0; x < square.width(); ++x) to = std::copy_n(from + x / wider * size, size, to);
    }
  }
  return square;
}

int exif_orientation(std::string_view exif) {
  constexpr std::string_view prefix("Exif\0\0", 6);
  const std::string block = concat(exif.starts_with(prefix) ? "" : prefix, exif);
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(unsigned_data(block), block.size()), exif_data_unref);
  if (!data) return 1;
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  if (entry->format == EXIF_FORMAT_LONG && entry->size >= 4) {
    return exif_get_long(entry->data, order);
  }
  return entry->size >= 2 ? exif_get_short(entry->data, order) : 1;
}

Image narrow_grey(std::span<const std::uint16_t> samples, int width, int height) {
  const int bits = std::bit_width(*std::ranges::max_element(samples));
  const int shift = std::max(bits - 8, 0);
  Image image(width, height, PixelFormat::grey);
  std::ranges::transform(samples, image.row(0), [&](int sample) { return sample >> shift; });
  return image;
}

}  // namespace mortar::detail
