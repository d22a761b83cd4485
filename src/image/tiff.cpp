#include <tiffio.h>

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "image/tiff_file.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

int block_side(const TiffFile& file, std::uint32_t tag, int whole) {
  return std::clamp<std::uint32_t>(file.field<std::uint32_t>(tag, whole), 1, whole);
}

/// Scans are mostly grey, and this takes a fifth of the memory that going through RGBA would.
Image read_grey(TiffFile& file, int width, int height, int bits, bool zero_is_white) {
  Image image(width, height, PixelFormat::grey);
  std::vector<std::uint16_t> deep(bits == 16 ? image.pixels().size() : 0);
  std::vector<std::uint8_t> packed(TIFFScanlineSize(file.get()));
  const int strip = block_side(file, TIFFTAG_ROWSPERSTRIP, height);
  std::vector<std::pair<int, int>> lost;
  for (int y = 0; y < height; ++y) {
    std::uint8_t* row = image.row(y);
    void* to = bits == 8 ? row : packed.data();
    if (bits == 16) to = &deep[static_cast<std::size_t>(y) * width];
    if (TIFFReadScanline(file.get(), to, y) != 1) {
      file.note_failure();
      // Each strip is compressed by itself, so the next may be whole.
      y = lost.emplace_back(y, std::min((y / strip + 1) * strip, height)).second - 1;
      continue;
    }
    for (int x = 0; bits == 1 && x < width; ++x) row[x] = (packed[x / 8] >> (7 - x % 8) & 1) * 255;
  }
  if (bits == 16) image = narrow_grey(deep, width, height);
  if (zero_is_white) {
    for (std::uint8_t& level : image.pixels()) level = 255 - level;
  }
  for (const auto& [first, end] : lost) blank_rows(image, first, end);
  return image;
}

void store_row(std::span<const std::uint32_t> pixels, bool alpha, bool premultiplied,
               std::uint8_t* to) {
  for (const std::uint32_t pixel : pixels) {
    const std::uint32_t opacity = TIFFGetA(pixel);
    const bool divide = alpha && premultiplied && opacity != 0;
    for (const std::uint32_t level : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}) {
      *to++ = divide ? std::min(level * 255 / opacity, 255U) : level;
    }
    if (alpha) *to++ = opacity;
  }
}

/// Decodes as many of a block's first rows as it can, and returns their number. libtiff 4.7 wipes
/// all of a strip that fails, so the end of the good rows is found by bisection.
int read_block(TIFFRGBAImage& reader, std::uint32_t* raster, int columns, int rows) {
  const auto reads = [&](int count) {
    return TIFFRGBAImageGet(&reader, raster, columns, count) != 0;
  };
  if (reads(rows)) return rows;
  const auto counts = std::views::iota(1, rows);
  const int good = std::ranges::partition_point(counts, reads) - counts.begin();
  return good > 0 && reads(good) ? good : 0;
}

Image read_colour(TiffFile& file, int width, int height) {
  const bool tiled = TIFFIsTiled(file.get()) != 0;
  // A tile is always decoded whole, so asking for fewer of its rows would save none.
  const int stop_on_error = tiled ? 0 : 1;
  TIFFRGBAImage reader{};
  char reason[1024] = "";
  if (TIFFRGBAImageOK(file.get(), reason) == 0 ||
      TIFFRGBAImageBegin(&reader, file.get(), stop_on_error, reason) == 0) {
    fail(ErrorCode::unsupported, "this kind of TIFF is not supported: ", reason);
  }
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> end(&reader, TIFFRGBAImageEnd);
  reader.req_orientation = reader.orientation;  // libtiff only mirrors; orient() also turns.

  const bool alpha = reader.alpha != 0 && reader.photometric != PHOTOMETRIC_SEPARATED;
  // libtiff multiplies colour by alpha, but leaves grey as it is stored.
  const bool premultiplied = reader.photometric == PHOTOMETRIC_RGB;
  Image image = blank_page(width, height, alpha ? PixelFormat::rgba : PixelFormat::rgb);
  // One block at a time, or libtiff would fill a damaged tile with the one before it.
  const int across = tiled ? block_side(file, TIFFTAG_TILEWIDTH, width) : width;
  const int down = block_side(file, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, height);
  std::vector<std::uint32_t> raster(static_cast<std::size_t>(across) * down);
  for (int top = 0; top < height; top += down) {
    for (int left = 0; left < width; left += across) {
      const std::size_t columns = std::min(across, width - left);
      const int rows = std::min(down, height - top);
      reader.row_offset = top;
      reader.col_offset = left;
      const int good_rows = read_block(reader, raster.data(), columns, rows);
      if (good_rows < rows) file.note_failure();
      for (int y = 0; y < good_rows; ++y) {
        store_row({&raster[y * columns], columns}, alpha, premultiplied,
                  image.row(top + y) + left * bytes_per_pixel(image.format()));
      }
    }
  }
  return image;
}

Image read_pixels(TiffFile& file, int width, int height) {
  const int bits = file.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const int meaning = file.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);
  const bool plain_grey =
      (meaning == PHOTOMETRIC_MINISWHITE || meaning == PHOTOMETRIC_MINISBLACK) &&
      file.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1) == 1 &&
      (bits == 1 || bits == 8 || bits == 16) && TIFFIsTiled(file.get()) == 0;
  if (!plain_grey) return read_colour(file, width, height);
  return read_grey(file, width, height, bits, meaning == PHOTOMETRIC_MINISWHITE);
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
    if (!file.may_have_more_pages()) break;
    if (TIFFReadDirectory(file.get()) == 0) {
      pages.push_back(0);
      break;
    }
  }
  if (pages.empty()) pages.push_back(first);
  return pages;
}

SalvagedPage decode_tiff(std::string_view bytes, std::uint64_t directory,
                         const ImageOptions& options) {
  if (directory == 0) {
    fail(ErrorCode::invalid_data,
         "damaged TIFF: the list of pages breaks off, so this page and any after it are lost");
  }
  TiffFile file(bytes, directory);
  const std::int64_t width = file.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0);
  const std::int64_t height = file.field<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0);
  check_pixel_count(width, height, options);
  check_tile_size(file, options);
  file.check_blocks();

  Image image =
      with_square_pixels(read_pixels(file, width, height), file.field(TIFFTAG_XRESOLUTION, 0.0F),
                         file.field(TIFFTAG_YRESOLUTION, 0.0F), options);
  return {orient(std::move(image), file.field<std::uint16_t>(TIFFTAG_ORIENTATION, 1)),
          file.damage()};
}

}  // namespace mortar::detail
