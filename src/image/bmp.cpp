#include <algorithm>
#include <array>
#include <bit>

#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

enum Compression { none = 0, runs_of_8 = 1, runs_of_4 = 2, bit_fields = 3, alpha_bit_fields = 6 };

/// The little-endian number of `size` bytes at an offset.
std::uint32_t number(std::string_view bytes, std::size_t offset, int size) {
  if (offset + size > bytes.size()) {
    fail(ErrorCode::invalid_data, "damaged BMP: ", cut_short);
  }
  std::uint32_t value = 0;
  for (int at = size - 1; at >= 0; --at) value = value << 8 | unsigned_data(bytes)[offset + at];
  return value;
}

struct Header {
  std::int64_t width = 0;
  std::int64_t height = 0;
  bool top_down = false;
  int bits = 0;
  /// Pixels in a metre.
  std::uint32_t across = 0;
  std::uint32_t down = 0;
  std::uint32_t compression = none;
  std::size_t pixels_at = 0;
  std::array<std::uint32_t, 4> masks{0xFF0000, 0xFF00, 0xFF, 0};
  std::array<std::uint32_t, 256> palette{};
};

Header read_header(std::string_view bytes) {
  Header header{.pixels_at = number(bytes, 10, 4)};
  const std::size_t size = number(bytes, 14, 4);
  const bool os2 = size == 12;
  if (os2) {
    header.width = number(bytes, 18, 2);
    header.height = number(bytes, 20, 2);
    header.bits = number(bytes, 24, 2);
  } else {
    header.width = static_cast<std::int32_t>(number(bytes, 18, 4));
    header.height = static_cast<std::int32_t>(number(bytes, 22, 4));
    header.bits = number(bytes, 28, 2);
    header.compression = number(bytes, 30, 4);
    header.across = number(bytes, 38, 4);
    header.down = number(bytes, 42, 4);
  }
  header.top_down = header.height < 0;
  header.height = std::abs(header.height);

  const int bits = header.bits;
  const bool masked = header.compression == bit_fields || header.compression == alpha_bit_fields;
  const bool known_depth = bits == 24 || (bits <= 32 && std::has_single_bit<unsigned>(bits));
  if (!known_depth || (header.compression > runs_of_4 && !masked)) {
    fail(ErrorCode::unsupported, "BMP with ", bits, " bits and compression ", header.compression,
         " is not supported");
  }
  if (bits <= 8) {
    const std::size_t entry_size = os2 ? 3 : 4;
    for (int index = 0; index < 1 << bits; ++index) {
      const std::size_t at = 14 + size + index * entry_size;
      if (at < header.pixels_at) header.palette[index] = number(bytes, at, 3);
    }
  } else if (masked) {
    const int count = size >= 56 || header.compression == alpha_bit_fields ? 4 : 3;
    for (int index = 0; index < count; ++index) {
      header.masks[index] = number(bytes, 54 + 4 * index, 4);
    }
  } else if (bits == 16) {
    header.masks = {0x7C00, 0x3E0, 0x1F, 0};
  }
  return header;
}

void store(Image& image, const Header& header, std::int64_t x, std::int64_t y,
           std::uint32_t value) {
  if (x >= header.width || y >= header.height) return;
  const int size = bytes_per_pixel(image.format());
  std::uint8_t* pixel = image.row(header.top_down ? y : header.height - 1 - y) + x * size;
  for (int channel = 0; channel < size; ++channel) {
    const std::uint32_t mask = header.masks[channel];
    if (mask == 0) continue;
    const int shift = std::countr_zero(mask);
    const std::uint64_t level = (value & mask) >> shift;
    pixel[channel] = mask >> shift == 255 ? level : level * 255 / (mask >> shift);
  }
}

/// The `index`th of the values of `bits` bits that are packed from `offset` on.
std::uint32_t packed(std::string_view bytes, std::size_t offset, std::size_t index, int bits) {
  if (bits >= 8) return number(bytes, offset + index * (bits / 8), bits / 8);
  const std::size_t bit = index * bits;
  return number(bytes, offset + bit / 8, 1) >> (8 - bits - bit % 8) & ((1U << bits) - 1);
}

void read_rows(std::string_view bytes, const Header& header, Image& image) {
  const std::size_t stride = (header.width * header.bits + 31) / 32 * 4;
  for (int y = 0; y < header.height; ++y) {
    for (int x = 0; x < header.width; ++x) {
      const std::uint32_t value = packed(bytes, header.pixels_at + y * stride, x, header.bits);
      store(image, header, x, y, header.bits <= 8 ? header.palette[value] : value);
    }
  }
}

void read_runs(std::string_view bytes, const Header& header, Image& image) {
  enum Escape { end_of_row, end_of_image, jump };
  const int bits = header.compression == runs_of_8 ? 8 : 4;
  std::int64_t x = 0;
  std::int64_t y = 0;
  for (std::size_t at = header.pixels_at; y < header.height; at += 2) {
    const int count = number(bytes, at, 1);
    const int code = number(bytes, at + 1, 1);
    if (count > 0) {
      for (int index = 0; index < count && x < header.width; ++index) {
        store(image, header, x++, y,
              header.palette[packed(bytes, at + 1, index % (8 / bits), bits)]);
      }
    } else if (code == end_of_row) {
      x = 0;
      ++y;
    } else if (code == end_of_image) {
      return;
    } else if (code == jump) {
      at += 2;
      x += number(bytes, at, 1);
      y += number(bytes, at + 1, 1);
    } else {
      for (int index = 0; index < code; ++index) {
        store(image, header, x++, y, header.palette[packed(bytes, at + 2, index, bits)]);
      }
      at += (code * bits + 15) / 16 * 2;
    }
  }
}

/// Many programs declare an alpha channel and leave it zero.
void mend_unused_alpha(std::span<std::uint8_t> pixels) {
  for (std::size_t at = 3; at < pixels.size(); at += 4) {
    if (pixels[at] != 0) return;
  }
  for (std::size_t at = 3; at < pixels.size(); at += 4) pixels[at] = 255;
}

}  // namespace

SalvagedPage decode_bmp(std::string_view bytes, const ImageOptions& options) {
  const Header header = read_header(bytes);
  check_pixel_count(header.width, header.height, options);
  const bool alpha = header.masks[3] != 0;
  const bool runs = header.compression == runs_of_8 || header.compression == runs_of_4;
  Image image =
      blank_page(header.width, header.height, alpha ? PixelFormat::rgba : PixelFormat::rgb);
  // What runs jump over is black.
  if (runs) std::ranges::fill(image.pixels(), 0);
  std::string damage;
  try {
    (runs ? read_runs : read_rows)(bytes, header, image);
  } catch (const Error& error) {
    damage = error.what();
  }
  if (alpha) mend_unused_alpha(image.pixels());
  return {with_square_pixels(std::move(image), header.across, header.down, options), damage};
}

}  // namespace mortar::detail
