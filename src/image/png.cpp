#include <png.h>

#include <algorithm>
#include <bit>
#include <csetjmp>
#include <cstdio>
#include <cstring>

#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes) : unread_(bytes) {
    png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, this, stop, [](png_structp, const char*) {});
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png, this, read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // Text and colour profiles go unused, and each such chunk may unpack to megabytes.
    attempt([&] {
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, unsigned_data("eXIf"), 1);
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, unsigned_data("pHYs"), 1);
    });
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  /// libpng leaves `calls` by longjmp, so they must hold nothing with a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) fail(ErrorCode::invalid_data, "damaged PNG: ", message_);
    calls();
  }

  /// Returns how many rows have pixels. An interlaced image's early passes fill whole blocks.
  int read_rows(void* pixels, int passes) {
    const int height = png_get_image_height(png, info);
    const std::size_t row_size = png_get_rowbytes(png, info);
    int filled = 0;
    try {
      attempt([&] {
        for (int pass = 0; pass < passes; ++pass) {
          for (int y = 0; y < height; ++y) {
            png_read_row(png, nullptr, static_cast<png_bytep>(pixels) + y * row_size);
            filled = std::max(filled, y + 1);
          }
        }
      });
    } catch (const Error& error) {
      damage = error.what();
    }
    return filled;
  }

  int orientation() {
    // EXIF may also follow the pixels. Damage after them costs nothing else, so it is let pass.
    if (damage.empty()) {
      if (setjmp(png_jmpbuf(png)) == 0) png_read_end(png, info);
    }
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png, info, &size, &exif) == 0) return 1;
    return exif_orientation({reinterpret_cast<const char*>(exif), size});
  }

  png_structp png = nullptr;
  png_infop info = nullptr;
  std::string damage;

 private:
  static void stop(png_structp png, const char* message) {
    auto* self = static_cast<PngDecoder*>(png_get_error_ptr(png));
    std::snprintf(self->message_, sizeof self->message_, "%s", message);
    png_longjmp(png, 1);
  }

  static void read(png_structp png, png_bytep to, std::size_t size) {
    std::string_view& unread = static_cast<PngDecoder*>(png_get_io_ptr(png))->unread_;
    if (size > unread.size()) png_error(png, cut_short);
    std::memcpy(to, unread.data(), size);
    unread.remove_prefix(size);
    // libpng would make room for whatever length a chunk declares.
    if ((png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0 && png_get_uint_32(to) > unread.size()) {
      if (std::memcmp(to + 4, "IDAT", 4) != 0) png_error(png, cut_short);
      png_save_uint_32(to, unread.size());
    }
  }

  std::string_view unread_;
  char message_[200]{};
};

png_uint_32 png_format(PixelFormat format) {
  switch (format) {
    case PixelFormat::grey: return PNG_FORMAT_GRAY;
    case PixelFormat::rgb: return PNG_FORMAT_RGB;
    case PixelFormat::bgr: return PNG_FORMAT_BGR;
    case PixelFormat::rgba: return PNG_FORMAT_RGBA;
    case PixelFormat::bgra: break;
  }
  return PNG_FORMAT_BGRA;
}

}  // namespace

SalvagedPage decode_png(std::string_view bytes, const ImageOptions& options) {
  PngDecoder decoder(bytes);
  png_structp png = decoder.png;
  png_infop info = decoder.info;
  decoder.attempt([&] { png_read_info(png, info); });
  const int width = png_get_image_width(png, info);
  const int height = png_get_image_height(png, info);
  check_pixel_count(width, height, options);

  const int type = png_get_color_type(png, info);
  const bool alpha =
      (type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  const bool grey = !alpha && (type & PNG_COLOR_MASK_COLOR) == 0;
  const bool deep_grey = grey && png_get_bit_depth(png, info) == 16;
  int passes = 1;
  decoder.attempt([&] {
    png_set_expand(png);
    if (!grey) png_set_gray_to_rgb(png);
    if (!deep_grey) png_set_strip_16(png);
    if (deep_grey && std::endian::native == std::endian::little) png_set_swap(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });

  const PixelFormat colour = alpha ? PixelFormat::rgba : PixelFormat::rgb;
  Image image(width, height, grey ? PixelFormat::grey : colour);
  std::vector<std::uint16_t> samples(deep_grey ? image.pixels().size() : 0);
  const int rows =
      decoder.read_rows(deep_grey ? static_cast<void*>(samples.data()) : image.row(0), passes);
  if (deep_grey) image = narrow_grey(samples, width, height);
  blank_rows(image, rows, height);
  image = with_square_pixels(std::move(image), png_get_x_pixels_per_meter(png, info),
                             png_get_y_pixels_per_meter(png, info), options);
  return {orient(std::move(image), decoder.orientation()), decoder.damage};
}

}  // namespace mortar::detail

void mortar::save_png(const std::filesystem::path& path, ImageView image) {
  detail::check_view(image);
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = detail::png_format(image.format)};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  const auto bytes = std::make_unique_for_overwrite<char[]>(size);
  const auto stride = static_cast<png_int_32>(image.stride);
  if (png_image_write_to_memory(&png, bytes.get(), &size, 0, image.data, stride, nullptr) == 0) {
    detail::fail(ErrorCode::io, "cannot write ", path, ": ", png.message);
  }
  detail::write_file(path, {std::string_view(bytes.get(), size)});
}
