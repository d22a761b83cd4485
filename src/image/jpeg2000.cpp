#include <openjpeg.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <memory>

#include "image/codecs.hpp"
#include "image/file_kind.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

using Picture = std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)>;

/// OpenJPEG sets memory aside for every tile and channel while it reads the header.
void check_header(std::string_view bytes, const ImageOptions& options) {
  const std::size_t box = bytes.starts_with(codestream_mark) ? 0 : bytes.find("jp2c");
  const std::size_t start = bytes.find(codestream_mark, box);
  if (start == bytes.npos || bytes.size() - start < 42) {
    fail(ErrorCode::invalid_data, "damaged JPEG 2000: it has no picture");
  }
  const auto number = [&](int offset, int size) {
    return static_cast<std::int64_t>(big_endian(bytes, start + offset, size));
  };
  check_pixel_count(number(8, 4) - number(16, 4), number(12, 4) - number(20, 4), options);
  if (const std::int64_t channels = number(40, 2); channels > 4) {
    fail(ErrorCode::unsupported, "JPEG 2000 with ", channels, " channels is not supported");
  }
}

/// Unless it is strict, OpenJPEG sets aside all that a tile says it holds, up to 4 GB. Here a tile
/// that is cut short lacks only one byte. No coded data can look like the start of a tile.
std::string with_tiles_bounded(std::string_view bytes) {
  constexpr std::string_view tile_mark("\xFF\x90\x00\x0A", 4);
  constexpr std::size_t length_at = 6;
  std::string bounded(bytes);
  for (std::size_t tile = bytes.find(tile_mark);
       tile != bytes.npos && tile + length_at + 4 <= bytes.size();
       tile = bytes.find(tile_mark, tile + 1)) {
    const std::size_t length =
        std::min(big_endian(bytes, tile + length_at, 4), bytes.size() - tile + 1);
    for (int at = 0; at < 4; ++at) {
      bounded[tile + length_at + at] = static_cast<char>(length >> (24 - 8 * at));
    }
  }
  return bounded;
}

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : bytes_(bytes) {}

  /// Null on failure. Unless `strict`, it makes do with the data that there is.
  Picture decode(bool strict) {
    position_ = 0;
    const std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream(
        opj_stream_default_create(OPJ_TRUE), opj_stream_destroy);
    const std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec(
        opj_create_decompress(bytes_.starts_with(codestream_mark) ? OPJ_CODEC_J2K : OPJ_CODEC_JP2),
        opj_destroy_codec);
    if (!stream || !codec) throw std::bad_alloc();
    opj_stream_set_user_data(stream.get(), this, nullptr);
    opj_stream_set_user_data_length(stream.get(), bytes_.size());
    opj_stream_set_read_function(stream.get(), read);
    opj_stream_set_skip_function(stream.get(), skip);
    opj_stream_set_seek_function(stream.get(), seek);
    opj_set_error_handler(codec.get(), keep_first_error, this);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);

    opj_image_t* header = nullptr;
    const bool opened = opj_setup_decoder(codec.get(), &parameters) &&
                        opj_decoder_set_strict_mode(codec.get(), strict) &&
                        opj_read_header(stream.get(), codec.get(), &header);
    Picture picture(header, opj_image_destroy);
    if (!opened || !opj_decode(codec.get(), stream.get(), header)) picture.reset();
    return picture;
  }

  std::string damage() const {
    const std::string_view text = error_[0] != 0 ? error_ : cut_short;
    return concat("damaged JPEG 2000: ", text.substr(0, text.find('\n')));
  }

 private:
  static void keep_first_error(const char* message, void* decoder) {
    auto& error = static_cast<Decoder*>(decoder)->error_;
    if (error[0] == 0) std::snprintf(error, sizeof error, "%s", message);
  }

  static OPJ_SIZE_T read(void* to, OPJ_SIZE_T size, void* decoder) {
    auto* self = static_cast<Decoder*>(decoder);
    if (self->position_ >= self->bytes_.size()) return static_cast<OPJ_SIZE_T>(-1);
    const std::size_t count = self->bytes_.copy(static_cast<char*>(to), size, self->position_);
    self->position_ += count;
    return count;
  }

  static OPJ_OFF_T skip(OPJ_OFF_T count, void* decoder) {
    static_cast<Decoder*>(decoder)->position_ += count;
    return count;
  }

  static OPJ_BOOL seek(OPJ_OFF_T position, void* decoder) {
    static_cast<Decoder*>(decoder)->position_ = position;
    return OPJ_TRUE;
  }

  std::string_view bytes_;
  std::uint64_t position_ = 0;
  char error_[200]{};
};

/// A channel's value as 0 to 255. Channels may differ in depth and in how finely they are sampled.
int level_at(const opj_image_comp_t& channel, std::uint32_t x, std::uint32_t y) {
  const std::size_t row = std::min(y / channel.dy, channel.h - 1);
  const std::int64_t full = (std::int64_t{1} << channel.prec) - 1;
  const std::int64_t value =
      channel.data[row * channel.w + std::min(x / channel.dx, channel.w - 1)];
  const std::int64_t level =
      std::clamp<std::int64_t>(value + (channel.sgnd ? full / 2 + 1 : 0), 0, full);
  return static_cast<int>(full == 255 ? level : (level * 255 + full / 2) / full);
}

std::array<int, 4> ycc_to_rgb(const std::array<int, 4>& levels) {
  const auto [luma, blue, red, alpha] = levels;
  const auto shifted = [&, base = luma](float by) {
    return std::clamp(base + static_cast<int>(std::lrint(by)), 0, 255);
  };
  return {shifted(1.402F * (red - 128)), shifted(-0.344F * (blue - 128) - 0.714F * (red - 128)),
          shifted(1.772F * (blue - 128)), alpha};
}

Image to_image(const opj_image_t& picture) {
  const std::span channels(picture.comps, picture.numcomps);
  const auto is_empty = [](const auto& channel) {
    return channel.data == nullptr || channel.w == 0 || channel.h == 0;
  };
  if (channels.empty() || channels.size() > 4 || std::ranges::any_of(channels, is_empty)) {
    fail(ErrorCode::invalid_data, "damaged JPEG 2000: it has no picture");
  }
  const bool grey = channels.size() <= 2;
  const bool cmyk = channels.size() == 4 && picture.color_space == OPJ_CLRSPC_CMYK;
  const bool ycc =
      !grey && (picture.color_space == OPJ_CLRSPC_SYCC || channels[1].dx > channels[0].dx);
  const bool alpha = channels.size() % 2 == 0 && !cmyk;
  const PixelFormat opaque = grey ? PixelFormat::grey : PixelFormat::rgb;
  Image image(picture.x1 - picture.x0, picture.y1 - picture.y0, alpha ? PixelFormat::rgba : opaque);
  std::uint8_t* to = image.row(0);
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      std::array<int, 4> levels{};
      for (std::size_t at = 0; at < channels.size(); ++at)
        levels[at] = level_at(channels[at], x, y);
      if (grey) levels = {levels[0], levels[0], levels[0], levels[1]};
      if (ycc) levels = ycc_to_rgb(levels);
      for (int at = 0; at < bytes_per_pixel(image.format()); ++at) {
        *to++ = cmyk ? (255 - levels[at]) * (255 - levels[3]) / 255 : levels[at];
      }
    }
  }
  return image;
}

/// Scanners also store 10 or 12 bits in 16.
Image deep_grey_image(const opj_image_comp_t& channel) {
  const std::vector<std::uint16_t> samples(channel.data,
                                           channel.data + std::size_t{channel.w} * channel.h);
  return narrow_grey(samples, channel.w, channel.h);
}

}  // namespace

SalvagedPage decode_jpeg2000(std::string_view bytes, const ImageOptions& options) {
  check_header(bytes, options);
  Decoder decoder(bytes);
  Picture picture = decoder.decode(true);
  const std::string damage = picture ? "" : decoder.damage();
  if (!picture) picture = Decoder(with_tiles_bounded(bytes)).decode(false);
  if (!picture) fail(ErrorCode::invalid_data, damage);
  check_pixel_count(picture->x1 - picture->x0, picture->y1 - picture->y0, options);
  const opj_image_comp_t& first = picture->comps[0];
  const bool deep_grey = picture->numcomps == 1 && first.prec == 16 && first.sgnd == 0 &&
                         first.data != nullptr && first.w > 0 && first.h > 0;
  return {deep_grey ? deep_grey_image(first) : to_image(*picture), damage};
}

}  // namespace mortar::detail
