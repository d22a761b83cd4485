#pragma once

// Images. Link `mortar::image`.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <mortar/export.hpp>

namespace mortar {
namespace detail {
struct DocumentAccess;
}

/// The order of a pixel's bytes. Alpha is not premultiplied.
enum class PixelFormat { grey, rgb, bgr, rgba, bgra };

constexpr int bytes_per_pixel(PixelFormat format) noexcept {
  if (format == PixelFormat::grey) return 1;
  return format == PixelFormat::rgb || format == PixelFormat::bgr ? 3 : 4;
}

/// Borrowed pixels, top row first. They must span less than 2 GiB.
struct ImageView {
  const std::uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::rgb;
  /// Bytes from one row to the next. 0 means that the rows are packed.
  std::size_t stride = 0;

  const std::uint8_t* row(int y) const noexcept {
    const std::size_t packed = static_cast<std::size_t>(width) * bytes_per_pixel(format);
    return data + static_cast<std::size_t>(y) * (stride != 0 ? stride : packed);
  }
};

/// Owned pixels in packed rows, top row first.
class MORTAR_API Image {
 public:
  /// An image whose bytes are all zero.
  Image(int width, int height, PixelFormat format = PixelFormat::rgb);

  int width() const noexcept { return width_; }
  int height() const noexcept { return height_; }
  PixelFormat format() const noexcept { return format_; }

  std::span<std::uint8_t> pixels() noexcept MORTAR_LIFETIMEBOUND { return pixels_; }
  std::span<const std::uint8_t> pixels() const noexcept MORTAR_LIFETIMEBOUND { return pixels_; }
  std::uint8_t* row(int y) noexcept MORTAR_LIFETIMEBOUND {
    return pixels_.data() + static_cast<std::size_t>(y) * width_ * bytes_per_pixel(format_);
  }

  ImageView view() const noexcept MORTAR_LIFETIMEBOUND {
    return {pixels_.data(), width_, height_, format_};
  }
  operator ImageView() const noexcept MORTAR_LIFETIMEBOUND { return view(); }

 private:
  int width_;
  int height_;
  PixelFormat format_;
  std::vector<std::uint8_t> pixels_;
};

struct ImageOptions {
  /// A larger page is refused before it is decoded. An A3 scan at 600 dpi has 70 million.
  std::int64_t max_pixels = 100'000'000;
  /// The resolution of PDF pages, 10 to 1200. It is raised for a small scan that would lose its
  /// detail, and lowered for a page that would pass `max_pixels`.
  int pdf_dpi = 200;
};

/// As much of a page as could be decoded.
struct SalvagedPage {
  Image image;
  /// What is wrong with the page, with the file's name. Empty if the page is whole.
  std::string damage{};
};

/// A JPEG, JPEG 2000, PNG, GIF, WebP, BMP, PNM, TIFF or PDF file of at most 1 GiB, told apart by
/// content. Pages come out upright, with square pixels, as grey, RGB or RGBA. Of an animation, the
/// first frame is taken. A PDF's file stays open for as long as its document lives.
class MORTAR_API Document {
 public:
  /// `password` opens an encrypted PDF. A file that needs none ignores it.
  explicit Document(const std::filesystem::path& path, const ImageOptions& options = {},
                    const std::string& password = {});
  /// Copies the bytes.
  explicit Document(std::span<const std::byte> bytes, const ImageOptions& options = {},
                    const std::string& password = {});
  Document(const Document&) = default;
  Document& operator=(const Document&) = default;

  /// At least 1. Where the list of pages breaks off, one page that cannot be read ends it.
  int page_count() const noexcept;

  /// Decodes a page, counting from 0. A damaged one throws `invalid_data`. Many threads may call
  /// this and `salvage_page` at once.
  Image page(int index) const;
  /// The same, but a damaged page throws only if nothing is left of it.
  SalvagedPage salvage_page(int index) const;

 private:
  friend struct detail::DocumentAccess;
  struct State;
  std::shared_ptr<const State> state_;
};

/// The only page of a file. A file with several is an error, so that none is lost unnoticed.
MORTAR_API Image load_image(const std::filesystem::path& path, const ImageOptions& options = {});
MORTAR_API Image decode_image(std::span<const std::byte> bytes, const ImageOptions& options = {});

/// Stretches an image of any format to this size, as `format`, which is RGB or BGR. Sampling is
/// bilinear, and averages when it shrinks, as Pillow's does. Transparent parts get a background
/// that contrasts.
MORTAR_API Image resize(ImageView image, int width, int height,
                        PixelFormat format = PixelFormat::rgb);

MORTAR_API void save_png(const std::filesystem::path& path, ImageView image);

}  // namespace mortar
