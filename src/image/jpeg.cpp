#include "image/jpeg_decoder.hpp"
#include "image/pixels.hpp"

namespace mortar::detail {
namespace {

int orientation_of(const jpeg_decompress_struct& info) {
  for (auto* marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (block.starts_with("Exif")) return exif_orientation(block);
  }
  return 1;
}

/// Adobe's programs, and those that follow them, store the inks inverted.
void cmyk_to_rgb(std::span<const std::uint8_t> inks, bool inverted, std::uint8_t* rgb) {
  const int flip = inverted ? 0 : 255;
  for (std::size_t at = 0; at < inks.size(); at += 4) {
    for (int channel = 0; channel < 3; ++channel) {
      *rgb++ = (inks[at + channel] ^ flip) * (inks[at + 3] ^ flip) / 255;
    }
  }
}

SalvagedPage read_picture(JpegDecoder& decoder, const ImageOptions& options) {
  jpeg_decompress_struct& info = decoder.info;
  decoder.attempt([&] {
    jpeg_save_markers(&info, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&info, TRUE);
  });
  check_pixel_count(info.image_width, info.image_height, options);
  const std::size_t scan_start = decoder.position();

  const bool grey = info.num_components == 1;
  const bool cmyk = info.num_components == 4;
  if (!grey) info.out_color_space = cmyk ? JCS_CMYK : JCS_RGB;
  Image image(info.image_width, info.image_height, grey ? PixelFormat::grey : PixelFormat::rgb);
  std::vector<std::uint8_t> inks(cmyk ? info.image_width * 4 : 0);
  decoder.attempt([&] {
    jpeg_start_decompress(&info);
    for (int y = 0; y < image.height(); ++y) {
      JSAMPROW row = cmyk ? inks.data() : image.row(y);
      jpeg_read_scanlines(&info, &row, 1);
      if (cmyk) cmyk_to_rgb(inks, info.saw_Adobe_marker != 0, image.row(y));
    }
  });
  if (!jpeg_has_multiple_scans(&info)) decoder.look_for_gap(scan_start);
  try {
    if (!jpeg_input_complete(&info)) decoder.attempt([&] { jpeg_consume_input(&info); });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // That looked for data left over. A bad marker after the pixels has cost nothing.
  }
  image = with_square_pixels(std::move(image), info.X_density, info.Y_density, options);
  return {orient(std::move(image), orientation_of(info)), decoder.damage()};
}

/// Where the last marker starts, other than a restart within a scan.
std::size_t last_marker(std::string_view bytes) {
  const std::uint8_t* data = unsigned_data(bytes);
  for (std::size_t end = bytes.size(); end >= 2; --end) {
    const int code = data[end - 1];
    if (data[end - 2] == 0xFF && code != 0 && code != 0xFF && (code & ~7) != JPEG_RST0)
      return end - 2;
  }
  return 0;
}

}  // namespace

SalvagedPage decode_jpeg(std::string_view bytes, const ImageOptions& options) {
  std::string damage;
  {
    JpegDecoder decoder(bytes);
    try {
      return read_picture(decoder, options);
    } catch (const Error& error) {
      const bool is_between_scans = error.code() == ErrorCode::invalid_data &&
                                    decoder.info.input_scan_number > 0 &&
                                    decoder.info.err->msg_code != too_many_scans;
      if (!is_between_scans) throw;
      damage = error.what();
      bytes = bytes.substr(0, last_marker(bytes.substr(0, decoder.position() + 2)));
    }
  }
  // A bad marker stops libjpeg before it has given a row, but the scans up to there are good.
  JpegDecoder decoder(bytes);
  try {
    return {read_picture(decoder, options).image, damage};
  } catch (const Error&) {
    fail(ErrorCode::invalid_data, damage);
  }
}

}  // namespace mortar::detail
