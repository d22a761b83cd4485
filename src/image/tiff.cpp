#include <tiffio.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <utility>

#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "image/tiff_file.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

/// Scans are mostly grey, and this takes a fifth of the memory that going through RGBA would.
Image read_grey(const TiffFile& file, int width, int height, int bits) {
  if (bits == 16) {
    std::vector<std::uint16_t> samples(static_cast<std::size_t>(width) * height);
    for (int y = 0; y < height; ++y) {
      file.require(TIFFReadScanline(file.get(), &samples[std::size_t{1} * y * width], y) == 1);
    }
    return narrow_grey(samples, width, height);
  }
  Image image(width, height, PixelFormat::grey);
  std::vector<std::uint8_t> packed(TIFFScanlineSize(file.get()));
  for (int y = 0; y < height; ++y) {
    std::uint8_t* row = image.row(y);
    file.require(TIFFReadScanline(file.get(), bits == 8 ? row : packed.data(), y) == 1);
    for (int x = 0; bits == 1 && x < width; ++x) row[x] = (packed[x / 8] >> (7 - x % 8) & 1) * 255;
  }
  return image;
}

Image read_colour(const TiffFile& file, int width, int height) {
  TIFFRGBAImage reader{};
  char reason[1024] = "";
  if (TIFFRGBAImageOK(file.get(), reason) == 0 ||
      TIFFRGBAImageBegin(&reader, file.get(), 1, reason) == 0) {
    fail(ErrorCode::unsupported, "this kind of TIFF is not supported: ", reason);
  }
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> end(&reader, TIFFRGBAImageEnd);
  reader.req_orientation = reader.orientation;  // libtiff only mirrors; orient() also turns.

  const bool alpha = reader.alpha != 0 && reader.photometric != PHOTOMETRIC_SEPARATED;
  // libtiff multiplies colour by alpha, but leaves grey as it is stored.
  const bool premultiplied = reader.photometric == PHOTOMETRIC_RGB;
  Image image(width, height, alpha ? PixelFormat::rgba : PixelFormat::rgb);
  const std::uint32_t rows_tag =
      TIFFIsTiled(file.get()) ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP;
  const int band =
      std::clamp<std::uint32_t>(file.field<std::uint32_t>(rows_tag, height), 1, height);
  std::vector<std::uint32_t> raster;
  for (int top = 0; top < height; top += band) {
    const int rows = std::min(band, height - top);
    raster.resize(static_cast<std::size_t>(width) * rows);
    reader.row_offset = top;
    file.require(TIFFRGBAImageGet(&reader, raster.data(), width, rows) != 0);
    std::uint8_t* to = image.row(top);
    for (const std::uint32_t pixel : raster) {
      const std::uint32_t opacity = TIFFGetA(pixel);
      const bool divide = alpha && premultiplied && opacity != 0;
      for (const std::uint32_t level : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}) {
        *to++ = divide ? std::min(level * 255 / opacity, 255U) : level;
      }
      if (alpha) *to++ = opacity;
    }
  }
  return image;
}

Image read_pixels(const TiffFile& file, int width, int height) {
  const int bits = file.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const int meaning = file.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);
  const bool plain_grey =
      (meaning == PHOTOMETRIC_MINISWHITE || meaning == PHOTOMETRIC_MINISBLACK) &&
      file.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1) == 1 &&
      (bits == 1 || bits == 8 || bits == 16) && TIFFIsTiled(file.get()) == 0;
  if (!plain_grey) return read_colour(file, width, height);
  Image image = read_grey(file, width, height, bits);
  if (meaning == PHOTOMETRIC_MINISWHITE) {
    for (std::uint8_t& level : image.pixels()) level = 255 - level;
  }
  return image;
}

/// A tile may be larger than its image, and libtiff makes room for all of it.
void check_tile_size(const TiffFile& file, const ImageOptions& options) {
  const std::uint64_t width = file.field<std::uint32_t>(TIFFTAG_TILEWIDTH, 0);
  const std::uint64_t height = file.field<std::uint32_t>(TIFFTAG_TILELENGTH, 0);
  if (std::cmp_greater(width * height, std::max<std::int64_t>(options.max_pixels, 1024 * 1024))) {
    fail(ErrorCode::limit_exceeded, "a tile of ", width, 'x', height,
         " pixels is more than the limit of ", options.max_pixels);
  }
}

Image double_rows(const Image& image) {
  Image doubled(image.width(), image.height() * 2, image.format());
  const std::size_t size = image.pixels().size() / image.height();
  for (int y = 0; y < doubled.height(); ++y) {
    std::memcpy(doubled.row(y), image.view().row(y / 2), size);
  }
  return doubled;
}

}  // namespace

std::vector<std::uint64_t> list_tiff_pages(std::string_view bytes) {
  const TiffFile file(bytes, 0);
  std::vector<std::uint64_t> pages;
  const std::uint64_t first = TIFFCurrentDirOffset(file.get());
  for (std::int64_t count = 1;; ++count) {
    check_page_count(count);
    const auto type = file.field<std::uint32_t>(TIFFTAG_SUBFILETYPE, 0);
    if ((type & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
      pages.push_back(TIFFCurrentDirOffset(file.get()));
    }
    if (TIFFLastDirectory(file.get()) != 0) break;
    file.require(TIFFReadDirectory(file.get()) != 0);
  }
  if (pages.empty()) pages.push_back(first);
  return pages;
}

Image decode_tiff(std::string_view bytes, std::uint64_t directory, const ImageOptions& options) {
  const TiffFile file(bytes, directory);
  const std::int64_t width = file.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0);
  const std::int64_t height = file.field<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0);
  // A fax at standard resolution has pixels twice as tall as they are wide.
  const float aspect =
      file.field(TIFFTAG_XRESOLUTION, 1.0F) / file.field(TIFFTAG_YRESOLUTION, 1.0F);
  const bool tall_pixels = std::abs(aspect - 2) < 0.2F;
  check_pixel_count(width, tall_pixels ? 2 * height : height, options);
  check_tile_size(file, options);

  Image image = file.decode_checked([&] { return read_pixels(file, width, height); });
  if (tall_pixels) image = double_rows(image);
  return orient(std::move(image), file.field<std::uint16_t>(TIFFTAG_ORIENTATION, 1));
}

}  // namespace mortar::detail
