#include <csetjmp>
#include <cstdio>

// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

/// Real files have about ten. Thousands of empty scans would take minutes to decode.
constexpr int max_scans = 500;
/// A message of Mortar's, numbered after libjpeg's own.
constexpr int too_many_scans = JMSG_LASTMSGCODE + 1;
constexpr const char* too_many_scans_text = "it has more scans than the limit of %d";

class JpegDecoder {
 public:
  JpegDecoder() {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = stop;
    errors_.addon_message_table = &too_many_scans_text;
    errors_.first_addon_message = errors_.last_addon_message = too_many_scans;
    errors_.emit_message = [](j_common_ptr common, int level) {
      // libjpeg would fill the missing part with grey, and its text would be lost unnoticed.
      if (level < 0 && common->err->msg_code == JWRN_HIT_MARKER) stop(common);
    };
    progress_.progress_monitor = [](j_common_ptr common) {
      if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > max_scans) {
        ERREXIT1(common, too_many_scans, max_scans);
      }
    };
    attempt([&] { jpeg_create_decompress(&info); });
    info.progress = &progress_;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info); }

  /// libjpeg leaves `calls` by longjmp, so they must hold nothing with a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(on_error_) != 0) fail(ErrorCode::invalid_data, "damaged JPEG: ", message_);
    calls();
  }

  jpeg_decompress_struct info{};

 private:
  static void stop(j_common_ptr common) {
    auto* self = static_cast<JpegDecoder*>(common->client_data);
    common->err->format_message(common, self->message_);
    std::longjmp(self->on_error_, 1);
  }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf on_error_{};
  char message_[JMSG_LENGTH_MAX]{};
};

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

}  // namespace

Image decode_jpeg(std::string_view bytes, const ImageOptions& options) {
  JpegDecoder decoder;
  jpeg_decompress_struct& info = decoder.info;
  decoder.attempt([&] {
    jpeg_mem_src(&info, unsigned_data(bytes), bytes.size());
    jpeg_save_markers(&info, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&info, TRUE);
  });
  check_pixel_count(info.image_width, info.image_height, options);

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
  return orient(std::move(image), orientation_of(info));
}

}  // namespace mortar::detail
