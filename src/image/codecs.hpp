#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include <mortar/image.hpp>

// Decoders throw without naming the file; Document adds the name.
namespace mortar::detail {

Image decode_jpeg(std::string_view bytes, const ImageOptions& options);
Image decode_png(std::string_view bytes, const ImageOptions& options);
Image decode_webp(std::string_view bytes, const ImageOptions& options);
Image decode_bmp(std::string_view bytes, const ImageOptions& options);

/// The file offset of each page's directory. Thumbnails are left out.
std::vector<std::uint64_t> list_tiff_pages(std::string_view bytes);
Image decode_tiff(std::string_view bytes, std::uint64_t directory, const ImageOptions& options);

/// A PDF on disk, or in memory if `path` is empty.
struct PdfSource {
  std::filesystem::path path;
  std::string_view bytes;
};
int count_pdf_pages(const PdfSource& pdf);
Image render_pdf_page(const PdfSource& pdf, int index, const ImageOptions& options);

/// Throws if a page of this size is empty or over the limit.
void check_pixel_count(std::int64_t width, std::int64_t height, const ImageOptions& options);

/// Throws if a file with this many pages is over the limit.
void check_page_count(std::int64_t count);

/// The orientation in an EXIF block, with or without its "Exif" prefix; 1 if there is none.
int exif_orientation(std::string_view exif);

/// Narrows 16-bit grey to the bits in use, since scanners also store 10 or 12 bits that way.
Image narrow_grey(std::span<const std::uint16_t> samples, int width, int height);

inline const std::uint8_t* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

}  // namespace mortar::detail
