#pragma once

#include "ocr/network.hpp"

namespace mortar::ocr {

/// Tells upright lines from those that are upside down.
class Classifier {
 public:
  explicit Classifier(const ReaderOptions& options);

  /// For each box, the probability that its text is upside down.
  std::vector<float> classify(Job& job, std::span<const Box> boxes) const;

  const Network network;
  const float threshold;

 private:
  float classify_one(Job& job, const Box& box) const;

  int width_;
  int height_;
  /// The newer PP-LCNet models take RGB, stretched to fill the input.
  bool is_lcnet_;
  detail::Normalisation normalisation_;
};

/// The middle of a box, at most `aspect` times as wide as it is high.
Box middle_of(const Box& box, float aspect);

}  // namespace mortar::ocr
