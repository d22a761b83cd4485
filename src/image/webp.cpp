#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

/// The incremental decoder keeps the rows that come before any damage.
bool decode_frame(const WebPData& frame, Image& image) {
  const std::unique_ptr<WebPIDecoder, decltype(&WebPIDelete)> decoder(
      WebPINewRGB(has_alpha(image) ? MODE_RGBA : MODE_RGB, image.row(0), image.pixels().size(),
                  image.width() * bytes_per_pixel(image.format())),
      WebPIDelete);
  if (!decoder) throw std::bad_alloc();
  return WebPIUpdate(decoder.get(), frame.bytes, frame.size) == VP8_STATUS_OK;
}

}  // namespace

SalvagedPage decode_webp(std::string_view bytes, const ImageOptions& options) {
  const WebPData data{unsigned_data(bytes), bytes.size()};
  WebPDemuxState state{};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> file(
      WebPDemuxPartial(&data, &state), WebPDemuxDelete);
  // Of an animation, the first frame is taken. Iterators own nothing.
  WebPIterator frame{};
  if (!file || WebPDemuxGetFrame(file.get(), 1, &frame) == 0 || frame.width == 0) {
    fail(ErrorCode::invalid_data, "damaged WebP: the file is cut short or has no picture");
  }
  check_pixel_count(frame.width, frame.height, options);

  const PixelFormat format = frame.has_alpha != 0 ? PixelFormat::rgba : PixelFormat::rgb;
  SalvagedPage page{blank_page(frame.width, frame.height, format)};
  if (!decode_frame(frame.fragment, page.image)) {
    page.damage = "damaged WebP: the picture cannot be decoded";
  }
  if (state != WEBP_DEMUX_DONE) page.damage = concat("damaged WebP: ", cut_short);

  WebPChunkIterator exif{};
  if (WebPDemuxGetChunk(file.get(), "EXIF", 1, &exif) == 0) return page;
  const std::string_view block(reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size);
  page.image = orient(std::move(page.image), exif_orientation(block));
  return page;
}

}  // namespace mortar::detail
