#include <gif_lib.h>

#include <algorithm>
#include <memory>

#include "image/codecs.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

struct CloseGif {
  void operator()(GifFileType* file) const { DGifCloseFile(file, nullptr); }
};

int read_bytes(GifFileType* file, GifByteType* to, int size) {
  auto& unread = *static_cast<std::string_view*>(file->UserData);
  const std::size_t count = unread.copy(reinterpret_cast<char*>(to), size);
  unread.remove_prefix(count);
  return static_cast<int>(count);
}

std::string describe(int error) {
  const char* text = GifErrorString(error);
  return error == D_GIF_ERR_READ_FAILED || text == nullptr ? cut_short : text;
}

void require(int status, const GifFileType* file) {
  if (status == GIF_ERROR) fail(ErrorCode::invalid_data, "damaged GIF: ", describe(file->Error));
}

/// Reads up to the first picture's pixels, and returns the index of its transparent colour.
int find_picture(GifFileType* file) {
  GraphicsControlBlock control{.TransparentColor = NO_TRANSPARENT_COLOR};
  for (;;) {
    GifRecordType type{};
    require(DGifGetRecordType(file, &type), file);
    if (type == IMAGE_DESC_RECORD_TYPE) break;
    if (type != EXTENSION_RECORD_TYPE) {
      fail(ErrorCode::invalid_data, "damaged GIF: it has no picture");
    }
    int code = 0;
    GifByteType* block = nullptr;
    require(DGifGetExtension(file, &code, &block), file);
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) {
      DGifExtensionToGCB(block[0], block + 1, &control);
    }
    while (block != nullptr) require(DGifGetExtensionNext(file, &block), file);
  }
  require(DGifGetImageDesc(file), file);
  return control.TransparentColor;
}

/// Where the rows go, in the order in which they are stored.
std::vector<int> row_order(const GifImageDesc& picture) {
  std::vector<int> rows;
  const auto add = [&](int first, int step) {
    for (int y = first; y < picture.Height; y += step) rows.push_back(picture.Top + y);
  };
  add(0, picture.Interlace ? 8 : 1);
  for (int first = 4; picture.Interlace && first > 0; first /= 2) add(first, 2 * first);
  return rows;
}

}  // namespace

SalvagedPage decode_gif(std::string_view bytes, const ImageOptions& options) {
  int error = 0;
  const std::unique_ptr<GifFileType, CloseGif> file(DGifOpen(&bytes, read_bytes, &error));
  if (!file) fail(ErrorCode::invalid_data, "damaged GIF: ", describe(error));
  // Of an animation, the first frame is taken.
  const int transparent = find_picture(file.get());
  const GifImageDesc& picture = file->Image;
  const ColorMapObject* palette = picture.ColorMap != nullptr ? picture.ColorMap : file->SColorMap;
  if (palette == nullptr) fail(ErrorCode::invalid_data, "damaged GIF: it has no colours");
  const int width = std::max(file->SWidth, picture.Left + picture.Width);
  const int height = std::max(file->SHeight, picture.Top + picture.Height);
  check_pixel_count(picture.Width, picture.Height, options);
  check_pixel_count(width, height, options);

  const bool alpha = transparent != NO_TRANSPARENT_COLOR;
  Image image = blank_page(width, height, alpha ? PixelFormat::rgba : PixelFormat::rgb);
  std::vector<GifPixelType> indices(picture.Width);
  for (const int y : row_order(picture)) {
    if (DGifGetLine(file.get(), indices.data(), picture.Width) == GIF_ERROR) {
      return {std::move(image), "damaged GIF: " + describe(file->Error)};
    }
    std::uint8_t* to = image.row(y) + picture.Left * bytes_per_pixel(image.format());
    for (const int index : indices) {
      const GifColorType colour =
          index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
      *to++ = colour.Red;
      *to++ = colour.Green;
      *to++ = colour.Blue;
      if (alpha) *to++ = index == transparent ? 0 : 255;
    }
  }
  return {std::move(image)};
}

}  // namespace mortar::detail
