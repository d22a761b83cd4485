// Hugging Face's preprocessor_config.json. A file means what the class that it names does with it,
// so a class is read only if its steps are known here.

#include <mortar/preprocess.hpp>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar {
namespace {

using namespace detail;
using Json = nlohmann::json;

constexpr std::size_t max_file_bytes = std::size_t{16} << 20;

struct Statistics {
  std::array<float, 3> mean;
  std::array<float, 3> deviation;
};

constexpr Statistics halves{{0.5F, 0.5F, 0.5F}, {0.5F, 0.5F, 0.5F}};
constexpr Statistics of_imagenet{{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
constexpr Statistics of_clip{{0.48145466F, 0.4578275F, 0.40821073F},
                             {0.26862954F, 0.26130258F, 0.27577711F}};

/// What a class does about the keys that a file leaves out.
struct Processor {
  std::string_view name;
  Filter filter;
  Statistics statistics;
  /// What a size that is one number means: a square (`stretch`), or the shorter side (`crop`).
  Fit fit;
  bool crops = false;
  bool normalises = true;
  int max_side = 0;
};

constexpr Processor processors[] = {
    {"Beit", Filter::bicubic, halves, Fit::stretch},
    {"Bit", Filter::bicubic, of_clip, Fit::crop, true},
    {"Blip", Filter::bicubic, of_clip, Fit::stretch},
    {"CLIP", Filter::bicubic, of_clip, Fit::crop, true},
    {"ConvNext", Filter::bicubic, halves, Fit::crop},
    {"DeiT", Filter::bicubic, halves, Fit::stretch, true},
    {"Detr", Filter::bilinear, of_imagenet, Fit::crop, false, true, 1333},
    {"MobileNetV1", Filter::bilinear, halves, Fit::crop, true},
    {"MobileNetV2", Filter::bilinear, halves, Fit::crop, true},
    {"RTDetr", Filter::bilinear, of_imagenet, Fit::crop, false, false},
    {"Segformer", Filter::bilinear, of_imagenet, Fit::stretch},
    {"Siglip", Filter::bicubic, halves, Fit::crop},
    {"ViT", Filter::bilinear, halves, Fit::stretch},
};

/// Steps that are done here, or that leave a single image's pixels as they are.
constexpr std::string_view known_steps[] = {"do_center_crop",   "do_convert_annotations",
                                            "do_convert_rgb",   "do_normalize",
                                            "do_reduce_labels", "do_rescale",
                                            "do_resize"};

/// Errors continue a sentence that starts with the file's name.
class Config {
 public:
  explicit Config(const Json& root) : root_(root), processor_(find_processor()) {}

  PreprocessOptions options() const {
    refuse_unknown_steps();
    PreprocessOptions options{.filter = filter(), .round_crop_down = true};
    if (flag("do_resize", true)) read_resize(options);
    if (flag("do_resize", true) && processor_.name == "ConvNext") apply_crop_share(options);
    if (flag("do_center_crop", processor_.crops)) {
      if (options.resize_to.width == 0) refuse("it crops without resizing");
      options.size = read_size(require(root_, "crop_size"), "crop_size");
    }
    options.scale = flag("do_rescale", true) ? number("rescale_factor", options.scale) : 1;
    if (flag("do_normalize", processor_.normalises)) {
      options.mean = triple("image_mean", processor_.statistics.mean);
      options.deviation = triple("image_std", processor_.statistics.deviation);
    }
    return options;
  }

 private:
  template <class... Parts>
  [[noreturn]] static void refuse(const Parts&... parts) {
    fail(ErrorCode::unsupported, " cannot be applied: ", parts...);
  }

  [[noreturn]] static void reject(std::string_view key, std::string_view expected) {
    fail(ErrorCode::invalid_data, " is not valid: \"", key, "\" should be ", expected);
  }

  /// A null counts as left out, as it does in Python.
  static const Json* find(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found == object.end() || found->is_null() ? nullptr : &*found;
  }

  static const Json& require(const Json& object, const char* key) {
    const Json* found = find(object, key);
    if (found == nullptr) reject(key, "there");
    return *found;
  }

  static int read_side(const Json& value, std::string_view key) {
    const double side = value.is_number() ? value.get<double>() : 0;
    if (side < 1 || side > 65535 || side != std::trunc(side)) {
      reject(key, "a number of pixels from 1 to 65535");
    }
    return static_cast<int>(side);
  }

  static ImageSize read_size(const Json& value, std::string_view key) {
    if (value.is_array() && value.size() == 2) {
      return {read_side(value[1], key), read_side(value[0], key)};
    }
    if (!value.is_object()) return {read_side(value, key), read_side(value, key)};
    if (find(value, "width") == nullptr || find(value, "height") == nullptr) {
      refuse("its \"", key, "\" has no height and width");
    }
    return {read_side(value["width"], "width"), read_side(value["height"], "height")};
  }

  bool flag(const char* key, bool otherwise) const {
    const Json* value = find(root_, key);
    if (value != nullptr && !value->is_boolean()) reject(key, "true or false");
    return value != nullptr ? value->get<bool>() : otherwise;
  }

  double number(const char* key, double otherwise) const {
    const Json* value = find(root_, key);
    if (value != nullptr && !value->is_number()) reject(key, "a number");
    return value != nullptr ? value->get<double>() : otherwise;
  }

  std::array<float, 3> triple(const char* key, std::array<float, 3> numbers) const {
    const Json* value = find(root_, key);
    for (std::size_t at = 0; value != nullptr && at < 3; ++at) {
      const Json& item = value->is_array() && value->size() == 3 ? (*value)[at] : *value;
      if (!item.is_number()) reject(key, "a number, or one for each of three channels");
      numbers[at] = item.get<float>();
    }
    return numbers;
  }

  const Processor& find_processor() const {
    const Json* type = find(root_, "image_processor_type");
    if (type == nullptr) type = find(root_, "feature_extractor_type");
    if (type != nullptr && !type->is_string()) reject("image_processor_type", "a name");
    if (type == nullptr) refuse_ambiguity();
    const std::string name = type != nullptr ? type->get<std::string>() : "ViTImageProcessor";
    std::vector<std::string_view> names;
    for (const Processor& processor : processors) {
      for (const char* ending : {"ImageProcessor", "ImageProcessorFast", "FeatureExtractor"}) {
        if (name == concat(processor.name, ending)) return processor;
      }
      names.push_back(processor.name);
    }
    refuse("it is for a ", name, "; the image processors known are ", join(names, ", "));
  }

  /// The oldest files name no class, and are ViT's.
  void refuse_ambiguity() const {
    const Json* size = find(root_, "size");
    if (size == nullptr || find(root_, "image_mean") == nullptr) {
      refuse("it names no image processor, so it is not an image model's preprocessor_config.json");
    }
    if (find(root_, "crop_pct") != nullptr ||
        (size->is_number() && flag("do_center_crop", false))) {
      refuse("the meaning of its \"size\" depends on the processor; add \"image_processor_type\"");
    }
  }

  void refuse_unknown_steps() const {
    // DETR pads the images of a batch to one size, which leaves a single one as it is.
    const bool pads_batches = processor_.name.ends_with("Detr") && !find(root_, "pad_size");
    for (const auto& [key, value] : root_.get_ref<const Json::object_t&>()) {
      const bool is_asked_for = key.starts_with("do_") && value.is_boolean() && value.get<bool>();
      if (is_asked_for && std::ranges::count(known_steps, key) == 0 &&
          !(key == "do_pad" && pads_batches)) {
        refuse("it asks for the step \"", key, '"');
      }
    }
  }

  /// By Pillow's numbers.
  Filter filter() const {
    const double code = number("resample", processor_.filter == Filter::bilinear ? 2 : 3);
    if (code != 2 && code != 3) refuse("its \"resample\" is neither 2 (bilinear) nor 3 (bicubic)");
    return code == 2 ? Filter::bilinear : Filter::bicubic;
  }

  void read_resize(PreprocessOptions& options) const {
    const Json& size = require(root_, "size");
    if (const Json* shorter = find(size, "shortest_edge")) {
      const int side = read_side(*shorter, "shortest_edge");
      options.fit = Fit::crop;
      options.resize_to = {side, side};
      const Json* longer = find(size, "longest_edge");
      if (longer != nullptr) options.max_side = read_side(*longer, "longest_edge");
      return;
    }
    options.resize_to = read_size(size, "size");
    if (!size.is_number()) return;
    options.fit = processor_.fit;
    const Json* longer = processor_.max_side > 0 ? find(root_, "max_size") : nullptr;
    options.max_side = longer != nullptr ? read_side(*longer, "max_size") : processor_.max_side;
  }

  /// ConvNeXt's size is that of the result. A small one is a share of a larger picture.
  void apply_crop_share(PreprocessOptions& options) const {
    if (options.fit != Fit::crop) reject("size", "one side");
    options.size = options.resize_to;
    if (options.size.width >= 384) {
      options.fit = Fit::stretch;
      return;
    }
    const double share = number("crop_pct", 0.875);
    if (share < 0.01 || share > 1) reject("crop_pct", "from 0.01 to 1");
    const int side = static_cast<int>(options.size.width / share);
    options.resize_to = {side, side};
  }

  const Json& root_;
  const Processor& processor_;
};

}  // namespace

PreprocessOptions PreprocessOptions::from_config(const std::filesystem::path& path) {
  const std::string text = read_file(path, "preprocessor config", max_file_bytes);
  try {
    return Config(Json::parse(text, nullptr, true, /*ignore_comments=*/true)).options();
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail(ErrorCode::invalid_data, path, " is not valid JSON:", cause.substr(cause.find(' '), 300));
  } catch (const Error& error) {
    fail(error.code(), path, error.what());
  }
}

}  // namespace mortar
