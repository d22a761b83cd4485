#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <mortar/export.hpp>

namespace mortar::ocr {

/// In pixels from the top-left corner of the image that was read.
struct Point {
  float x = 0;
  float y = 0;
};

/// The text's own top-left, top-right, bottom-right and bottom-left corners, however it is turned.
/// Vertical writing counts as a line that runs downwards, so its box starts at the top right.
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

/// Rows and columns count from 0, in the order of reading.
struct TableCell {
  int row = 0;
  int column = 0;
  int row_span = 1;
  int column_span = 1;
  std::string text;
  /// Around its text.
  Box box{};
};

enum class BlockType { paragraph, heading, list_item, table };

struct Block {
  BlockType type = BlockType::paragraph;
  /// Its lines joined, without a list item's marker. A table has a line break after each row but
  /// the last, and a tab between its columns.
  std::string text;
  Box box{};
  /// The indices of its lines in `Page::lines`.
  std::vector<int> lines;
  /// From 1: a heading's rank, or a list item's depth. Otherwise 0.
  int level = 0;
  /// A list item's bullet or number, such as "2.".
  std::string marker{};
  /// Those of a table's cells that have text, row by row.
  std::vector<TableCell> cells{};
};

/// Whether a page's text was read from its pixels, is a PDF's own, or is some of each.
enum class Origin { ocr, pdf, mixed };

MORTAR_API std::string_view to_string(BlockType type) noexcept;
MORTAR_API std::string_view to_string(Origin origin) noexcept;

struct MORTAR_API Page {
  int width = 0;
  int height = 0;
  /// How far the text is turned clockwise in the image: 0, 90, 180 or 270.
  int angle = 0;
  /// In reading order.
  std::vector<Line> lines;
  /// The time spent inside the models, summed over threads.
  double model_seconds = 0;
  /// Why text may be missing or wrong. After `Reader::read`, copy it from `SalvagedPage`.
  std::string damage{};
  /// The same text as headings, paragraphs, list items and tables, in reading order.
  std::vector<Block> blocks{};
  /// Chinese or Japanese in columns that run downwards and follow each other from right to left.
  bool vertical = false;
  Origin origin = Origin::ocr;

  /// One row of the page on each line, with a tab between the cells of a row.
  std::string text() const;
  /// The blocks as GitHub's Markdown, in which the page's text stays text.
  std::string markdown() const;
};

}  // namespace mortar::ocr
