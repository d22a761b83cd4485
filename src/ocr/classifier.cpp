#include "ocr/classifier.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace mortar::ocr {

Classifier::Classifier(const ReaderOptions& options)
    : network(options.models.classifier, "classifier", 2, options.classifier.session, options),
      threshold(options.classifier.threshold),
      width_(network.input_size(3, network.config.width > 0 ? network.config.width : 192)),
      height_(network.input_size(2, network.config.height > 0 ? network.config.height : 48)),
      is_lcnet_(height_ != 48) {
  if (network.output_size(1, 2) != 2) {
    detail::fail(ErrorCode::invalid_model, "the classifier has ", network.output_size(1, 2),
                 " classes; expected 2, for 0 and 180 degrees");
  }
  const detail::Normalisation imagenet{{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
  normalisation_ = network.config.normalisation.value_or(is_lcnet_ ? imagenet : normalisation_);
  if (is_lcnet_) {
    std::ranges::reverse(normalisation_.mean);
    std::ranges::reverse(normalisation_.deviation);
  }
}

std::vector<float> Classifier::classify(Job& job, std::span<const Box> boxes) const {
  std::vector<float> probabilities(boxes.size());
  job.for_each(boxes.size(),
               [&](std::size_t index) { probabilities[index] = classify_one(job, boxes[index]); });
  return probabilities;
}

float Classifier::classify_one(Job& job, const Box& box) const {
  // A long line squeezed into the input is a smear, which the model often calls upside down.
  const Box middle = middle_of(box, 4);
  const int natural_width = static_cast<int>(std::ceil(aspect_of(middle) * height_));
  Tensor<float> input({1, 3, height_, width_});
  const int width = is_lcnet_ ? width_ : std::clamp(natural_width, 1, width_);
  const detail::Planes planes = planes_of(input, 0, width);
  job.crop(middle, normalisation_, planes);
  if (is_lcnet_) {
    float* red = planes.data + 2 * planes.plane_stride;
    std::swap_ranges(planes.data, planes.data + planes.plane_stride, red);
  }

  const Tensor<float> output = network.run(input, job);
  const float upright = output(0, 0);
  const float inverted = output(0, 1);
  const bool has_softmax =
      upright >= 0 && inverted >= 0 && std::abs(upright + inverted - 1) < 1e-2F;
  return has_softmax ? inverted : 1 / (1 + std::exp(upright - inverted));
}

Box middle_of(const Box& box, float aspect) {
  const float share = std::min(aspect / aspect_of(box), 1.0F);
  return slice(box, (1 - share) / 2, (1 + share) / 2);
}

}  // namespace mortar::ocr
