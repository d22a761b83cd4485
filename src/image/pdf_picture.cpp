#include "image/pdf_picture.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "image/codecs.hpp"
#include "image/fax.hpp"
#include "image/jpeg_decoder.hpp"
#include "image/pixels.hpp"
#include "image/tiff_file.hpp"

namespace mortar::detail {
namespace {

using Stream = PdfPicture::Stream;

/// Pixels in an inch, or 0.
struct Resolution {
  double across = 0;
  double down = 0;
};

std::string size_entries(std::size_t width, std::size_t height, std::size_t bits) {
  return concat("/Width ", width, "/Height ", height, "/BitsPerComponent ", bits);
}

std::string colour_entry(int channels) {
  if (channels == 1) return "/ColorSpace/DeviceGray";
  return channels == 3 ? "/ColorSpace/DeviceRGB" : "/ColorSpace/DeviceCMYK";
}

/// The data of all chunks of each type, joined.
using PngChunks = std::map<std::string, std::string>;

PngChunks chunks_of(std::string_view png) {
  PngChunks chunks;
  for (std::size_t at = 8; at + 12 <= png.size() && !chunks.contains("IEND");) {
    const std::size_t size = big_endian(png, at, 4);
    chunks[std::string(png.substr(at + 4, 4))] += png.substr(at + 8, size);
    at += 12 + size;
  }
  return chunks;
}

/// Nothing for a layout that PDF lacks.
std::optional<Stream> png_stream(PngChunks& chunks) {
  const std::string& header = chunks["IHDR"];
  const std::size_t width = big_endian(header, 0, 4);
  const std::size_t bits = big_endian(header, 8, 1);
  const std::size_t type = big_endian(header, 9, 1);
  if (bits > 8 || (type & PNG_COLOR_MASK_ALPHA) != 0 || big_endian(header, 12, 1) != 0 ||
      chunks.contains("tRNS") || chunks.contains("eXIf")) {
    return std::nullopt;
  }
  const int channels = type == PNG_COLOR_TYPE_RGB ? 3 : 1;
  std::string colour = colour_entry(channels);
  if (type == PNG_COLOR_TYPE_PALETTE) {
    colour = concat("/ColorSpace[/Indexed/DeviceRGB ", chunks["PLTE"].size() / 3 - 1, '<');
    for (const unsigned char byte : chunks["PLTE"]) {
      for (const int digit : {byte >> 4, byte & 15}) colour += "0123456789abcdef"[digit];
    }
    colour += ">]";
  }
  return Stream{concat(size_entries(width, big_endian(header, 4, 4), bits), colour,
                       "/Filter/FlateDecode/DecodeParms<</Predictor 15/Columns ", width, "/Colors ",
                       channels, "/BitsPerComponent ", bits, ">>"),
                std::move(chunks["IDAT"])};
}

/// Of a grey or RGB image, or with a palette, of indices.
Stream deflated(const Image& image, const std::vector<std::uint8_t>& palette = {}) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width()),
                .height = static_cast<png_uint_32>(image.height()),
                .format = image.format() == PixelFormat::grey ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB,
                .colormap_entries = static_cast<png_uint_32>(palette.size() / 3)};
  if (!palette.empty()) png.format = PNG_FORMAT_RGB_COLORMAP;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  const auto bytes = std::make_unique_for_overwrite<char[]>(size);
  if (png_image_write_to_memory(&png, bytes.get(), &size, 0, image.pixels().data(), 0,
                                palette.data()) == 0) {
    fail(ErrorCode::limit_exceeded, "cannot compress the page: ", png.message);
  }
  PngChunks chunks = chunks_of({bytes.get(), size});
  return png_stream(chunks).value_or(Stream());
}

Stream lossless_stream(const Image& image) {
  const auto bytes = image.pixels();
  if (image.format() == PixelFormat::grey) {
    if (!std::ranges::all_of(bytes, [](int level) { return level == 0 || level == 255; })) {
      return deflated(image);
    }
    return {concat(size_entries(image.width(), image.height(), 1), colour_entry(1),
                   "/Filter/CCITTFaxDecode/DecodeParms<</K -1/Columns ", image.width(), "/Rows ",
                   image.height(), ">>"),
            encode_fax(image)};
  }
  Image indices(image.width(), image.height(), PixelFormat::grey);
  std::vector<std::uint8_t> palette;
  std::unordered_map<int, std::size_t> known;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const auto [entry, is_new] =
        known.try_emplace(bytes[at] << 16 | bytes[at + 1] << 8 | bytes[at + 2], known.size());
    if (known.size() > 256) return deflated(image);
    if (is_new) palette.insert(palette.end(), &bytes[at], &bytes[at] + 3);
    indices.pixels()[at / 3] = static_cast<std::uint8_t>(entry->second);
  }
  return deflated(indices, palette);
}

void store_pixels(const Image& image, PdfPicture& picture) {
  if (!has_alpha(image)) {
    picture.pixels = lossless_stream(image);
    return;
  }
  Image colour(image.width(), image.height());
  Image alpha(image.width(), image.height(), PixelFormat::grey);
  for (std::size_t at = 0; at < alpha.pixels().size(); ++at) {
    std::copy_n(&image.pixels()[4 * at], 3, &colour.pixels()[3 * at]);
    alpha.pixels()[at] = image.pixels()[4 * at + 3];
  }
  picture.pixels = lossless_stream(colour);
  if (std::ranges::min(alpha.pixels()) < 255) picture.mask = deflated(alpha);
}

/// `is_whole` says whether its data may be taken over.
Resolution take_jpeg(std::string_view bytes, bool is_whole, PdfPicture& picture) {
  JpegDecoder decoder(bytes);
  jpeg_decompress_struct& info = decoder.info;
  decoder.attempt([&] {
    for (const int kind : {1, 2}) jpeg_save_markers(&info, JPEG_APP0 + kind, 0xFFFF);
    jpeg_read_header(&info, TRUE);
  });
  const double inch = info.density_unit == 0 ? 0 : info.density_unit == 1 ? 1 : 2.54;
  const Resolution resolution{info.X_density * inch, info.Y_density * inch};
  if (!is_whole || info.arith_code) return resolution;

  const int channels = info.num_components;
  const bool is_inverted = channels == 4 && info.saw_Adobe_marker != 0;
  picture.pixels = {
      concat(size_entries(info.image_width, info.image_height, 8), colour_entry(channels),
             "/Filter/DCTDecode", is_inverted ? "/Decode[1 0 1 0 1 0 1 0]" : "",
             info.jpeg_color_space == JCS_RGB ? "/DecodeParms<</ColorTransform 0>>" : ""),
      std::string(bytes)};
  bool has_exif = false;
  for (auto* marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (block.starts_with("Exif") && !std::exchange(has_exif, true)) {
      picture.orientation = exif_orientation(block);
    }
    if (block.starts_with("ICC_PROFILE") && block.size() > 14)
      picture.profile.data += block.substr(14);
  }
  picture.profile.entries = concat("/N ", channels);
  const std::string_view space = channels == 1 ? "GRAY" : channels == 3 ? "RGB " : "CMYK";
  if (picture.profile.data.find(space) != 16) picture.profile = {};
  return resolution;
}

Resolution take_png(std::string_view bytes, bool is_whole, PdfPicture& picture) {
  PngChunks chunks = chunks_of(bytes);
  if (is_whole) picture.pixels = png_stream(chunks).value_or(Stream());
  const std::string& profile = chunks["iCCP"];
  const std::size_t name_end = profile.find('\0');
  const std::size_t type = big_endian(chunks["IHDR"], 9, 1);
  if (name_end < 80 && name_end + 2 < profile.size() && type != PNG_COLOR_TYPE_GRAY_ALPHA) {
    picture.profile = {concat("/Filter/FlateDecode/N ", (type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1),
                       profile.substr(name_end + 2)};
  }
  const std::string& density = chunks["pHYs"];
  if (big_endian(density, 8, 1) != PNG_RESOLUTION_METER) return {};
  return {std::round(big_endian(density, 0, 4) * 0.0254),
          std::round(big_endian(density, 4, 4) * 0.0254)};
}

/// A TIFF's JPEG strips as one JPEG, with a restart between them. Empty if they differ too much.
std::string joined_jpeg(const TiffFile& file, std::string_view bytes) {
  std::uint32_t tables_size = 0;
  const char* tables = nullptr;
  TIFFGetField(file.get(), TIFFTAG_JPEGTABLES, &tables_size, &tables);
  std::string jpeg = tables_size > 4 ? std::string(tables, tables_size - 2) : "\xFF\xD8";
  const std::uint32_t height = file.field<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0);
  const std::uint32_t count = TIFFNumberOfStrips(file.get());
  std::string first_header;
  for (std::uint32_t index = 0; index < count; ++index) {
    const std::string_view strip =
        bytes.substr(std::min<std::size_t>(TIFFGetStrileOffset(file.get(), index), bytes.size()),
                     TIFFGetStrileByteCount(file.get(), index));
    std::size_t frame = 0;
    std::size_t end = 2;
    for (std::size_t marker = 0; marker != 0xFFDA; end += 2 + big_endian(strip, end + 2, 2)) {
      marker = big_endian(strip, end, 2);
      if (marker < 0xFF00 || (marker == 0xFFDD && count > 1)) return "";
      if (marker == 0xFFC0) frame = end;
    }
    const std::size_t scan_end = strip.rfind("\xFF\xD9");
    if (frame == 0 || frame + 12 > end || scan_end == strip.npos || scan_end < end) return "";
    std::string header(strip.substr(0, end));
    header.replace(frame + 5, 2, {static_cast<char>(height >> 8), static_cast<char>(height)});
    if (index == 0) {
      const std::size_t sampling = big_endian(strip, frame + 11, 1);
      const std::size_t unit_width = 8 * std::max<std::size_t>(sampling >> 4, 1);
      const std::size_t unit_height = 8 * std::max<std::size_t>(sampling & 15, 1);
      const std::size_t rows = big_endian(strip, frame + 5, 2);
      const std::size_t units =
          (big_endian(strip, frame + 7, 2) + unit_width - 1) / unit_width * (rows / unit_height);
      if (height > 0xFFFF || (count > 1 && (rows % unit_height != 0 || units > 0xFFFF))) return "";
      if (count > 1) {
        jpeg += {'\xFF', '\xDD', 0, 4, static_cast<char>(units >> 8), static_cast<char>(units)};
      }
      first_header = header;
      jpeg += header.substr(2);
    } else {
      if (header != first_header) return "";
      jpeg += {'\xFF', static_cast<char>(JPEG_RST0 + (index - 1) % 8)};
    }
    jpeg += strip.substr(end, scan_end - end);
  }
  return jpeg + "\xFF\xD9";
}

Resolution take_tiff(const DocumentAccess::State& document, int index, const SalvagedPage& page,
                     PdfPicture& picture) {
  const TiffFile file(document.bytes, document.offsets[index]);
  const int orientation = file.field<std::uint16_t>(TIFFTAG_ORIENTATION, 1);
  const int meaning = file.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, 0);
  if (file.field<std::uint16_t>(TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
      file.field<std::uint16_t>(TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_CONTIG &&
      TIFFIsTiled(file.get()) == 0 && page.damage.empty() && !has_alpha(page.image) &&
      (meaning == PHOTOMETRIC_YCBCR || meaning == PHOTOMETRIC_MINISBLACK ||
       meaning == PHOTOMETRIC_RGB)) {
    if (const std::string jpeg = joined_jpeg(file, document.bytes); !jpeg.empty()) {
      take_jpeg(jpeg, true, picture);
      picture.orientation = orientation;
    }
  }
  const int unit = file.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  const double inch = unit == RESUNIT_NONE ? 0 : unit == RESUNIT_INCH ? 1 : 2.54;
  Resolution resolution{file.field(TIFFTAG_XRESOLUTION, 0.0F) * inch,
                        file.field(TIFFTAG_YRESOLUTION, 0.0F) * inch};
  if (orientation >= 5) std::swap(resolution.across, resolution.down);
  return resolution;
}

Resolution bmp_resolution(std::string_view bytes) {
  const auto little_endian = [&](std::size_t offset) {
    return big_endian(bytes, offset, 1) | big_endian(bytes, offset + 1, 1) << 8;
  };
  if (little_endian(14) < 40) return {};
  return {std::round(little_endian(38) * 0.0254), std::round(little_endian(42) * 0.0254)};
}

/// The resolution of the decoded image, whose oblong pixels have been repeated.
Resolution as_decoded(Resolution stated, double otherwise) {
  const auto [low, high] = std::minmax({stated.across, stated.down});
  const bool is_plausible = low >= 20 && high <= 20'000;
  if (!is_plausible) return {otherwise, otherwise};
  if (high / low < 1.75 || high / low >= 4.5) return {high, high};
  (stated.across < stated.down ? stated.across : stated.down) *= std::round(high / low);
  return stated;
}

}  // namespace

PdfPicture picture_of(const DocumentAccess::State& document, int index) {
  const SalvagedPage page = document.salvage(index);
  const Image& image = page.image;
  const bool is_whole = page.damage.empty();
  const std::string_view bytes = document.bytes;
  PdfPicture picture;
  Resolution stated;
  if (document.kind == FileKind::jpeg) stated = take_jpeg(bytes, is_whole, picture);
  if (document.kind == FileKind::png) stated = take_png(bytes, is_whole, picture);
  if (document.kind == FileKind::tiff) stated = take_tiff(document, index, page, picture);
  if (document.kind == FileKind::bmp) stated = bmp_resolution(bytes);
  if (document.kind == FileKind::jpeg2000 && is_whole && !has_alpha(image) &&
      !bytes.starts_with(codestream_mark)) {
    picture.pixels = {
        concat("/Width ", image.width(), "/Height ", image.height(), "/Filter/JPXDecode"),
        document.bytes};
  }
  if (picture.pixels.data.empty()) store_pixels(image, picture);

  const Resolution resolution = as_decoded(stated, document.options.pdf_dpi);
  picture.width = image.width() * 72 / resolution.across;
  picture.height = image.height() * 72 / resolution.down;
  // Viewers refuse a page of more than 200 inches.
  const double excess = std::max({picture.width, picture.height, 14'400.0}) / 14'400;
  picture.width /= excess;
  picture.height /= excess;
  return picture;
}

}  // namespace mortar::detail
