#pragma once

#include "ocr/classifier.hpp"
#include "ocr/recogniser.hpp"

namespace mortar::ocr {

/// Decides which way text runs. The classifier is cheap and often wrong, so it only raises doubts,
/// and the recogniser settles them by reading both ways. Either may be null.
struct Orientation {
  const Classifier* classifier;
  const Recogniser* recogniser;

  /// By how many right angles the page is turned clockwise, given its lines as first found.
  int page_quarters(Job& job, const std::vector<Line>& lines) const;

  /// Turns the boxes that the classifier calls upside down, for when nothing will be read.
  void turn_boxes(Job& job, std::vector<Line>& lines) const;

  /// Reads again, turned, the lines that may run against the page, and keeps what reads better.
  void reread_turned(Job& job, std::vector<Line>& lines, bool may_be_inverted) const;

  /// Whether the lines, which run at this many right angles, are columns of upright Chinese or
  /// Japanese characters.
  bool is_vertical_writing(Job& job, const std::vector<Line>& lines, int quarters) const;
};

/// The right angles by which most of the text is turned. `otherwise` wins unless it is outweighed.
int prevailing_quarters(const std::vector<Line>& lines, int otherwise);

}  // namespace mortar::ocr
