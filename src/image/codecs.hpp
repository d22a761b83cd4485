#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <mortar/image.hpp>

// Decoders return what they could read with any damage, or throw if they could not start. Document
// adds the file's name to both.
namespace mortar::detail {

SalvagedPage decode_jpeg(std::string_view bytes, const ImageOptions& options);
SalvagedPage decode_jpeg2000(std::string_view bytes, const ImageOptions& options);
SalvagedPage decode_png(std::string_view bytes, const ImageOptions& options);
SalvagedPage decode_gif(std::string_view bytes, const ImageOptions& options);
SalvagedPage decode_webp(std::string_view bytes, const ImageOptions& options);
SalvagedPage decode_bmp(std::string_view bytes, const ImageOptions& options);

/// The file offset of each page.
std::vector<std::uint64_t> list_pnm_pages(std::string_view bytes);
/// The page that `bytes` start with.
SalvagedPage decode_pnm(std::string_view bytes, const ImageOptions& options);

/// The file offset of each page's directory, and a 0 if the list breaks off. Thumbnails are left
/// out.
std::vector<std::uint64_t> list_tiff_pages(std::string_view bytes);
SalvagedPage decode_tiff(std::string_view bytes, std::uint64_t directory,
                         const ImageOptions& options);

constexpr const char* cut_short = "the file is cut short";

/// What is wrong with a zlib stream, or null. libtiff and PDFium stop short of its checksum. This
/// takes the bytes that it goes through from `allowance`, and stops when that is spent.
const char* deflate_damage(std::string_view data, std::size_t& allowance);

/// White, or transparent if it has alpha: what the lost part of a damaged page shows.
Image blank_page(int width, int height, PixelFormat format);
void blank_rows(Image& image, int first, int end);

/// A fax's pixels are two or four times as tall as they are wide, or the reverse. Given the pixels
/// in a unit of length, repeats rows or columns to make them square.
Image with_square_pixels(Image image, double across, double down, const ImageOptions& options);

/// Throws if a page of this size is empty or over the limit.
void check_pixel_count(std::int64_t width, std::int64_t height, const ImageOptions& options);

/// Throws if a file with this many pages is over the limit.
void check_page_count(std::int64_t count);

/// The orientation in an EXIF block, with or without its "Exif" prefix; 1 if there is none.
int exif_orientation(std::string_view exif);

/// Narrows 16-bit grey to the bits in use, since scanners also store 10 or 12 bits that way.
Image narrow_grey(std::span<const std::uint16_t> samples, int width, int height);

inline std::size_t big_endian(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::size_t value = 0;
  for (const unsigned char byte : bytes.substr(std::min(offset, bytes.size()), size)) {
    value = value << 8 | byte;
  }
  return value;
}

inline const std::uint8_t* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

}  // namespace mortar::detail
