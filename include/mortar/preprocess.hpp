#pragma once

// From an image to a model's input. Link `mortar::image`.

#include <array>
#include <cstdint>
#include <filesystem>

#include <mortar/image.hpp>
#include <mortar/tensor.hpp>

namespace mortar {

/// In pixels. Both are 0 for a size that is left open.
struct ImageSize {
  int width = 0;
  int height = 0;
};

/// How an image is resized to a size of other proportions.
enum class Fit {
  stretch,    ///< Each side is scaled on its own.
  crop,       ///< It keeps its proportions and covers the size. What overhangs is cut off.
  letterbox,  ///< It keeps its proportions and lies within the size. The rest is padding.
};

/// Pillow's filters of these names, which average when they shrink.
enum class Filter { bilinear, bicubic };

struct PreprocessOptions {
  /// The tensor's size. The resized image is centred in it. Left open, it is the resized image's.
  ImageSize size{};
  Fit fit = Fit::stretch;
  /// The size that the image is fitted to. Left open, it is `size`, and if that is open too, the
  /// image is not resized. With `Fit::crop`, 256 by 256 makes the shorter side 256.
  ImageSize resize_to{};
  /// With `Fit::crop`, the most that the longer side may become, up to rounding. 0 is no limit.
  int max_side = 0;
  Filter filter = Filter::bilinear;
  /// Where an odd number of pixels is cut off, torchvision starts at the even one of the two
  /// nearest pixels. With this the crop starts at the earlier one, as in Hugging Face's processors.
  bool round_crop_down = false;
  /// The grey level of the padding, before it is scaled. Most YOLO models want 114.
  std::uint8_t padding = 0;

  /// The tensor's channels: `rgb`, `bgr` or `grey`.
  PixelFormat channels = PixelFormat::rgb;
  /// Makes the tensor [1, height, width, channels] instead of [1, channels, height, width].
  bool channels_last = false;
  /// A byte becomes (byte × scale − mean) / deviation. The last two are in the order of the
  /// tensor's channels, and grey takes the first of each.
  float scale = 1.0F / 255;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};

  /// The shorter side becomes 256, the centre 224 by 224 is kept, and the mean and the deviation
  /// are ImageNet's.
  MORTAR_API static PreprocessOptions imagenet();
  /// Reads a Hugging Face `preprocessor_config.json`. A processor or a step that these options
  /// cannot express is `unsupported`. Not in the browser.
  MORTAR_API static PreprocessOptions from_config(const std::filesystem::path& path);
};

/// A model's input, and where the image lies in it.
struct Preprocessed {
  Tensor<float> tensor;
  /// The point (x, y) of the image is at (left + x × scale_x, top + y × scale_y) in the tensor.
  float scale_x = 1;
  float scale_y = 1;
  float left = 0;
  float top = 0;

  /// The point of the image at this point of the tensor, such as a corner of a detected box. One in
  /// the padding gives a point outside the image.
  std::array<float, 2> to_image(float x, float y) const noexcept {
    return {(x - left) / scale_x, (y - top) / scale_y};
  }
};

/// Resizes, crops or pads, and normalises an image of any format, as torchvision does with a Pillow
/// image. Transparent parts are laid on white. The tensor may have up to 100 million pixels.
MORTAR_API Preprocessed preprocess(ImageView image, const PreprocessOptions& options = {});

}  // namespace mortar
