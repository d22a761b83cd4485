#pragma once

#include <array>
#include <string>
#include <vector>

#include <mortar/export.hpp>

namespace mortar::ocr {

/// In pixels from the top-left corner of the image that was read.
struct Point {
  float x = 0;
  float y = 0;
};

/// The text's own top-left, top-right, bottom-right and bottom-left corners, however it is turned.
using Box = std::array<Point, 4>;

/// In Chinese and Japanese, which mark no words, each character is one.
struct Word {
  std::string text;
  float score = 0;
  Box box{};
};

/// A run of text without a wide gap. A row of a table is several lines.
struct Line {
  std::string text;  ///< UTF-8.
  /// 0 to 1: the mean probability of the characters, or before recognition that of the box.
  float score = 0;
  Box box{};
  std::vector<Word> words;
};

struct MORTAR_API Page {
  int width = 0;
  int height = 0;
  /// How far the text is turned clockwise in the image: 0, 90, 180 or 270.
  int angle = 0;
  /// In reading order.
  std::vector<Line> lines;
  /// The time spent inside the models, summed over threads.
  double model_seconds = 0;
  /// Why text may be missing or wrong. A reader sees only pixels, so copy it from `SalvagedPage`.
  std::string damage{};

  /// One row of the page on each line, with a tab between the cells of a row.
  std::string text() const;
};

}  // namespace mortar::ocr
