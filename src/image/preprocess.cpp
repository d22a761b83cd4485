#include <mortar/preprocess.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

#include "image/pixels.hpp"
#include "image/resample.hpp"
#include "support/text.hpp"

namespace mortar {
namespace {

using namespace detail;

constexpr std::int64_t max_pixels = 100'000'000;

/// A resized image is never made whole, so its sides may be longer than an int holds.
struct Sides {
  std::int64_t width;
  std::int64_t height;
};

bool is_open(ImageSize size) { return size.width == 0; }

void check(const PreprocessOptions& options) {
  for (const auto [width, height] : {options.size, options.resize_to}) {
    if (std::min(width, height) < 1 && (width != 0 || height != 0)) {
      fail(ErrorCode::invalid_argument, "a size needs a positive width and height, got ", width,
           'x', height);
    }
  }
  const bool resizes = !is_open(options.size) || !is_open(options.resize_to);
  if (options.fit != Fit::stretch && !resizes) {
    fail(ErrorCode::invalid_argument, "a crop or a letterbox needs a size");
  }
  if (options.max_side < 0 || (options.max_side > 0 && options.fit != Fit::crop)) {
    fail(ErrorCode::invalid_argument, "max_side is 0, or positive if the fit is crop; got ",
         options.max_side);
  }
  if (bytes_per_pixel(options.channels) == 4) {
    fail(ErrorCode::invalid_argument, "a tensor's channels are RGB, BGR or grey, without alpha");
  }
  for (int channel = 0; channel < bytes_per_pixel(options.channels); ++channel) {
    const float deviation = options.deviation[channel];
    if (!std::isfinite(options.scale + options.mean[channel] + deviation) || deviation == 0) {
      fail(ErrorCode::invalid_argument,
           "the scale, the mean and the deviation must be finite, and no deviation may be 0");
    }
  }
}

/// The least size that covers the box, with the longer side rounded down as torchvision does.
Sides covering(Sides image, Sides box) {
  if (box.width * image.height >= box.height * image.width) {
    return {box.width, box.width * image.height / image.width};
  }
  return {box.height * image.width / image.height, box.height};
}

/// Rounded as Hugging Face's detection processors round, which may miss the length by a little.
Sides with_longer_side(Sides image, int length) {
  const auto [shorter, longer] = std::minmax(image.width, image.height);
  const double exact = static_cast<double>(length * shorter) / static_cast<double>(longer);
  if (std::llrint(exact) == shorter) return image;
  const std::int64_t rounded = std::max(std::llrint(exact), 1LL);
  const auto other = std::max<std::int64_t>(exact * longer / shorter, 1);
  return image.width < image.height ? Sides{rounded, other} : Sides{other, rounded};
}

Sides resized_sides(Sides image, const PreprocessOptions& options) {
  const ImageSize box = is_open(options.resize_to) ? options.size : options.resize_to;
  if (is_open(box)) return image;
  if (options.fit == Fit::stretch) return {box.width, box.height};
  const double across = box.width / static_cast<double>(image.width);
  const double down = box.height / static_cast<double>(image.height);
  if (options.fit == Fit::crop) {
    const double longer = std::max(across, down) * std::max(image.width, image.height);
    return options.max_side > 0 && longer > options.max_side
               ? with_longer_side(image, options.max_side)
               : covering(image, {box.width, box.height});
  }
  const double factor = std::min(across, down);
  return {std::max(std::llrint(image.width * factor), 1LL),
          std::max(std::llrint(image.height * factor), 1LL)};
}

/// A side of the resized image, centred on that of the tensor.
struct Placement {
  Extent kept;
  int padding;  ///< before it
};

Placement centre(std::int64_t resized, int tensor, bool rounds_down) {
  if (resized <= tensor) {
    return {{resized, 0, static_cast<int>(resized)}, static_cast<int>(tensor - resized) / 2};
  }
  const std::int64_t excess = resized - tensor;
  const bool rounds_up = !rounds_down && excess % 4 == 3;
  return {{resized, excess / 2 + (rounds_up ? 1 : 0), tensor}, 0};
}

/// With Pillow's weights, which are those of ITU-R 601.
Image to_grey(ImageView image) {
  Image grey(image.width, image.height, PixelFormat::grey);
  const auto [blue, green, red] = channel_offsets(image.format);
  for (int y = 0; y < image.height; ++y) {
    const std::uint8_t* from = image.row(y);
    std::uint8_t* to = grey.row(y);
    for (int x = 0; x < image.width; ++x, from += 3) {
      to[x] = (19595 * from[red] + 38470 * from[green] + 7471 * from[blue] + 32768) >> 16;
    }
  }
  return grey;
}

/// `pixels` go into a tensor of this size at (left, top), with padding all round.
Tensor<float> normalise(ImageView pixels, ImageSize size, int left, int top,
                        const PreprocessOptions& options) {
  const int channels = bytes_per_pixel(options.channels);
  Tensor<float> tensor(options.channels_last ? Shape{1, size.height, size.width, channels}
                                             : Shape{1, channels, size.height, size.width});
  const std::size_t plane = static_cast<std::size_t>(size.width) * size.height;
  const std::size_t step = options.channels_last ? channels : 1;
  const int pixel_size = bytes_per_pixel(pixels.format);
  const std::array<int, 3> offsets = channel_offsets(pixels.format);
  for (int channel = 0; channel < channels; ++channel) {
    std::array<float, 256> levels{};
    for (int byte = 0; byte < 256; ++byte) {
      levels[byte] = (byte * options.scale - options.mean[channel]) / options.deviation[channel];
    }
    float* first = tensor.data().data() + (options.channels_last ? channel : channel * plane);
    if (pixels.width < size.width || pixels.height < size.height) {
      for (std::size_t at = 0; at < plane; ++at) first[at * step] = levels[options.padding];
    }
    const int offset = offsets[options.channels == PixelFormat::rgb ? 2 - channel : channel];
    for (int y = 0; y < pixels.height; ++y) {
      const std::uint8_t* from = pixels.row(y) + offset;
      float* to = first + (static_cast<std::size_t>(top + y) * size.width + left) * step;
      for (int x = 0; x < pixels.width; ++x) to[x * step] = levels[from[x * pixel_size]];
    }
  }
  return tensor;
}

}  // namespace

PreprocessOptions PreprocessOptions::imagenet() {
  return {.size = {224, 224},
          .fit = Fit::crop,
          .resize_to = {256, 256},
          .mean = {0.485F, 0.456F, 0.406F},
          .deviation = {0.229F, 0.224F, 0.225F}};
}

Preprocessed preprocess(ImageView image, const PreprocessOptions& options) {
  check_view(image);
  check(options);
  const Sides resized = resized_sides({image.width, image.height}, options);
  const Sides sides =
      is_open(options.size) ? resized : Sides{options.size.width, options.size.height};
  if (sides.width > max_pixels / sides.height) {
    fail(ErrorCode::limit_exceeded, "a tensor of ", sides.width, 'x', sides.height,
         " pixels is larger than the limit of ", max_pixels);
  }
  const ImageSize size{static_cast<int>(sides.width), static_cast<int>(sides.height)};
  const Placement across = centre(resized.width, size.width, options.round_crop_down);
  const Placement down = centre(resized.height, size.height, options.round_crop_down);

  ImageView pixels = image;
  std::optional<Image> latest;
  if (has_alpha(pixels)) pixels = *(latest = lay_on(pixels, 255));
  if (options.channels == PixelFormat::grey && pixels.format != PixelFormat::grey) {
    pixels = *(latest = to_grey(pixels));
  }
  const bool is_untouched = resized.width == image.width && resized.height == image.height &&
                            across.kept.count == image.width && down.kept.count == image.height;
  if (!is_untouched) {
    pixels = *(latest = resample(pixels, across.kept, down.kept, options.filter));
    pixels = left_part(pixels, across.kept.count);
  }
  return {.tensor = normalise(pixels, size, across.padding, down.padding, options),
          .scale_x = static_cast<float>(static_cast<double>(resized.width) / image.width),
          .scale_y = static_cast<float>(static_cast<double>(resized.height) / image.height),
          .left = static_cast<float>(across.padding - across.kept.first),
          .top = static_cast<float>(down.padding - down.kept.first)};
}

}  // namespace mortar
