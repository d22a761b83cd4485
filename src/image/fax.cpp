#include "image/fax.hpp"

#include <array>
#include <cstdio>
#include <memory>
#include <vector>

#include "image/tiff_file.hpp"

namespace mortar::detail {
namespace {

std::string tiff_around(std::string_view data, int width, int height, int coding) {
  constexpr int data_offset = 128;
  const std::vector<std::array<int, 2>> tags{
      {TIFFTAG_IMAGEWIDTH, width},
      {TIFFTAG_IMAGELENGTH, height},
      {TIFFTAG_COMPRESSION, coding < 0 ? COMPRESSION_CCITTFAX4 : COMPRESSION_CCITTFAX3},
      {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE},
      {TIFFTAG_STRIPOFFSETS, data_offset},
      {TIFFTAG_STRIPBYTECOUNTS, static_cast<int>(data.size())},
      {coding < 0 ? TIFFTAG_GROUP4OPTIONS : TIFFTAG_GROUP3OPTIONS, coding > 0 ? 1 : 0}};
  std::string file("II*\0\x08\0\0\0", 8);
  const auto put = [&](std::size_t value, int size) {
    for (int index = 0; index < size; ++index) file += static_cast<char>(value >> 8 * index);
  };
  put(tags.size(), 2);
  for (const auto& [tag, value] : tags) {
    put(tag, 2);
    put(TIFF_LONG, 2);
    put(1, 4);
    put(value, 4);
  }
  file.resize(data_offset);
  return file.append(data);
}

}  // namespace

std::string fax_damage_in(std::string_view data, int width, int height, int coding) {
  if (data.empty()) return "it has no data";
  const std::string bytes = tiff_around(data, width, height, coding);
  const TiffFile file(bytes, 8);
  std::vector<std::uint8_t> row(width / 8 + 1);
  for (int y = 0; y < height; ++y) {
    if (TIFFReadScanline(file.get(), row.data(), y) < 0 || !file.damage().empty()) {
      return "the fax data is corrupt from row " + std::to_string(y + 1);
    }
  }
  return "";
}

std::string encode_fax(const Image& image) {
  struct Memory {
    std::string bytes;
    toff_t position = 0;
  } memory;
  // Room for the worst case, so that nothing throws within libtiff.
  memory.bytes.reserve(2 * image.pixels().size() + 8 * static_cast<std::size_t>(image.height()) +
                       4096);
  const auto write = [](thandle_t handle, void* from, tmsize_t size) {
    auto& [bytes, position] = *static_cast<Memory*>(handle);
    bytes.resize(std::max<std::size_t>(bytes.size(), position + size));
    bytes.replace(position, size, static_cast<const char*>(from), size);
    position += size;
    return size;
  };
  const auto seek = [](thandle_t handle, toff_t offset, int origin) {
    auto& [bytes, position] = *static_cast<Memory*>(handle);
    return position = offset + (origin == SEEK_END   ? bytes.size()
                                : origin == SEEK_CUR ? position
                                                     : 0);
  };
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> owned(
      TIFFClientOpen(
          "fax", "w", &memory, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, write, seek,
          [](thandle_t) { return 0; }, [](thandle_t) { return toff_t{0}; }, nullptr, nullptr),
      TIFFClose);
  TIFF* tiff = owned.get();
  if (tiff == nullptr) throw std::bad_alloc();
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, image.width());
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, image.height());
  TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, image.height());
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 1);
  TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_CCITTFAX4);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);

  const std::size_t stride = (image.width() + 7) / 8;
  std::vector<std::uint8_t> bits(stride * image.height());
  for (int y = 0; y < image.height(); ++y) {
    const std::uint8_t* row = image.view().row(y);
    for (int x = 0; x < image.width(); ++x) bits[y * stride + x / 8] |= (~row[x] & 0x80) >> x % 8;
  }
  if (TIFFWriteEncodedStrip(tiff, 0, bits.data(), std::ssize(bits)) < 0) throw std::bad_alloc();
  return memory.bytes.substr(TIFFGetStrileOffset(tiff, 0), TIFFGetStrileByteCount(tiff, 0));
}

}  // namespace mortar::detail
