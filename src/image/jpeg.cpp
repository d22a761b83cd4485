#include <algorithm>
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
  explicit JpegDecoder(std::string_view bytes) : bytes_(bytes) {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = stop;
    errors_.addon_message_table = &too_many_scans_text;
    errors_.first_addon_message = errors_.last_addon_message = too_many_scans;
    errors_.emit_message = [](j_common_ptr common, int level) {
      if (level < 0) static_cast<JpegDecoder*>(common->client_data)->on_warning();
    };
    progress_.progress_monitor = [](j_common_ptr common) {
      if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > max_scans) {
        ERREXIT1(common, too_many_scans, max_scans);
      }
    };
    attempt([&] {
      jpeg_create_decompress(&info);
      jpeg_mem_src(&info, unsigned_data(bytes), bytes.size());
    });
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

  std::string damage() const {
    if (ended_early_ && (complaint_[0] != 0 || lacks_scans())) {
      return concat("damaged JPEG: ", cut_short);
    }
    return complaint_[0] != 0 ? concat("damaged JPEG: ", complaint_) : "";
  }

  /// How much of the file libjpeg has taken.
  std::size_t position() const {
    return ended_early_ ? bytes_.size() : bytes_.size() - info.src->bytes_in_buffer;
  }

  jpeg_decompress_struct info{};

 private:
  /// libjpeg decodes on past damage, and only warns.
  void on_warning() {
    const int code = errors_.msg_code;
    ended_early_ |= code == JWRN_JPEG_EOF;
    const bool is_damage = code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                           code == JWRN_MUST_RESYNC || code == JWRN_BOGUS_PROGRESSION ||
                           (code == JWRN_EXTRANEOUS_DATA && left_data_over(errors_.msg_parm.i[0]));
    if (is_damage && complaint_[0] == 0) {
      errors_.format_message(reinterpret_cast<j_common_ptr>(&info), complaint_);
    }
  }

  /// A scan that is done before its data is has lost step. Cameras pad one with zeros, though.
  bool left_data_over(std::size_t count) const {
    const std::string_view taken = bytes_.substr(0, position());
    const std::string_view skipped = taken.substr(taken.size() - std::min(count, taken.size()));
    return info.input_scan_number > 0 && !ended_early_ &&
           skipped.find_first_not_of('\0') != skipped.npos;
  }

  bool lacks_scans() const {
    for (int index = 0; info.coef_bits != nullptr && index < info.num_components; ++index) {
      if (std::ranges::count(info.coef_bits[index], 0) != DCTSIZE2) return true;
    }
    return !info.progressive_mode &&
           info.comps_in_scan * info.input_scan_number < info.num_components;
  }

  static void stop(j_common_ptr common) {
    auto* self = static_cast<JpegDecoder*>(common->client_data);
    common->err->format_message(common, self->message_);
    std::longjmp(self->on_error_, 1);
  }

  std::string_view bytes_;
  bool ended_early_ = false;
  char complaint_[JMSG_LENGTH_MAX]{};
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

SalvagedPage read_picture(JpegDecoder& decoder, const ImageOptions& options) {
  jpeg_decompress_struct& info = decoder.info;
  decoder.attempt([&] {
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
