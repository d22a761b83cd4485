#include <algorithm>
#include <cmath>

#include <mortar/preprocess.hpp>

#include "command.hpp"
#include "convert.hpp"
#include "input_file.hpp"
#include "progress.hpp"
#include "support/text.hpp"
#include "value_json.hpp"

namespace mortar::cli {
namespace {

using namespace detail;

constexpr std::string_view ways =
    "\n  --preprocess imagenet   shorter side 256, centre crop 224, ImageNet's mean and deviation"
    "\n  --preprocess unit       the input's own size, with values from 0 to 1"
    "\n  --preprocess CONFIG     the path or hub address of a preprocessor_config.json";

/// What an input's declared shape says of the image that it takes. An open size is -1.
struct Layout {
  bool has_batch = true;
  bool channels_last = false;
  std::int64_t channels = -1;
  std::int64_t height = -1;
  std::int64_t width = -1;
};

/// Channels come first, as is ONNX's custom, unless only the last axis can hold them.
Layout layout_of(const ValueInfo& input) {
  const ValueType& type = input.type;
  const auto refuse = [&](std::string_view why) {
    fail(ErrorCode::invalid_argument, "an image cannot be input \"", input.name, "\", ", type, ": ",
         why);
  };
  if (type.kind != ValueKind::tensor || is_integer(type.element) ||
      type.element == ElementType::string) {
    refuse("--preprocess makes a tensor of floats");
  }
  if (!type.shape) return {};
  const std::size_t rank = type.shape->size();
  if (rank != 3 && rank != 4)
    refuse("an image has channels, rows and columns, and may have a batch");
  const auto size = [&](std::size_t axis) { return (*type.shape)[rank - 3 + axis].size; };
  const auto holds_channels = [](std::int64_t count) { return count == 1 || count == 3; };
  if (holds_channels(size(2)) && !holds_channels(size(0))) {
    return {rank == 4, true, size(2), size(0), size(1)};
  }
  if (size(0) >= 0 && !holds_channels(size(0))) refuse("an image has 1 or 3 channels");
  return {rank == 4, false, size(0), size(1), size(2)};
}

/// A side that the model leaves open keeps the image's proportions.
ImageSize own_size(const Layout& layout, const Image& image) {
  const double across = static_cast<double>(layout.width) / image.width();
  const double down = static_cast<double>(layout.height) / image.height();
  const auto side = [](double own, double other, int length) {
    const double factor = own > 0 ? own : other > 0 ? other : 1;
    return static_cast<int>(std::clamp(std::round(factor * length), 1.0, 1e9));
  };
  return {side(across, down, image.width()), side(down, across, image.height())};
}

PreprocessOptions options_named(const std::string& way) {
  if (way == "imagenet") return PreprocessOptions::imagenet();
  if (way == "unit") return {};
  std::error_code ignored;
  if (way.find("://") == way.npos && !std::filesystem::exists(from_utf8(way), ignored)) {
    throw Misuse(
        concat("--preprocess ", way, " is neither a known way nor a file; there are", ways));
  }
  return PreprocessOptions::from_config(hub::fetch(way, download_options()));
}

Image decode(std::string_view bytes, const std::string& name) try {
  return decode_image(std::as_bytes(std::span(bytes)));
} catch (const Error& error) {
  fail(error.code(), name, ": ", error.what());
}

}  // namespace

AnyTensor image_as_input(std::string_view bytes, const std::string& name, const ValueInfo& input,
                         const std::string& way) {
  if (way.empty()) {
    throw Misuse(
        concat(name, " is an image, and a model does not say how it wants one; give", ways));
  }
  const Layout layout = layout_of(input);
  PreprocessOptions options = options_named(way);
  const Image image = decode(bytes, name);
  options.channels_last = layout.channels_last;
  if (way == "unit") {
    options.size = own_size(layout, image);
    if (layout.channels == 1) options.channels = PixelFormat::grey;
  }
  AnyTensor tensor = preprocess(image, options).tensor;
  if (!layout.has_batch) {
    tensor = tensor.reshaped({tensor.shape()[1], tensor.shape()[2], tensor.shape()[3]});
  }
  return input.type.element == ElementType::float32 ? tensor : convert(tensor, input.type.element);
}

}  // namespace mortar::cli
