#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "support/text.hpp"

namespace mortar::detail {

Image decode_webp(std::string_view bytes, const ImageOptions& options) {
  const WebPData data{unsigned_data(bytes), bytes.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> file(WebPDemux(&data),
                                                                      WebPDemuxDelete);
  // Of an animation, the first frame is taken. Iterators own nothing.
  WebPIterator frame{};
  if (!file || WebPDemuxGetFrame(file.get(), 1, &frame) == 0) {
    fail(ErrorCode::invalid_data, "damaged WebP: the file is cut short or has no picture");
  }
  check_pixel_count(frame.width, frame.height, options);

  const bool alpha = frame.has_alpha != 0;
  Image image(frame.width, frame.height, alpha ? PixelFormat::rgba : PixelFormat::rgb);
  const auto decode = alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  if (decode(frame.fragment.bytes, frame.fragment.size, image.row(0), image.pixels().size(),
             frame.width * bytes_per_pixel(image.format())) == nullptr) {
    fail(ErrorCode::invalid_data, "damaged WebP: the picture cannot be decoded");
  }

  WebPChunkIterator exif{};
  if (WebPDemuxGetChunk(file.get(), "EXIF", 1, &exif) == 0) return image;
  const std::string_view block(reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size);
  return orient(std::move(image), exif_orientation(block));
}

}  // namespace mortar::detail
