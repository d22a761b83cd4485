#pragma once

#include <span>
#include <vector>

#include "ocr/phrases.hpp"

namespace mortar::ocr {

/// A block in the making: its lines are not yet in order, and its box is in the reading frame.
struct Draft : Bounds {
  Block block;
  /// Of a heading.
  float size = 0;
};

/// Makes headings, paragraphs and list items of rows of text.
class Paragraphs {
 public:
  /// `prints` has one for each of the page's lines.
  Paragraphs(const std::vector<Line>& lines, std::vector<Print> prints);

  /// Adds the blocks of rows that follow each other within a column of this extent.
  void add(std::span<const Row> rows, const Bounds& column, std::vector<Draft>& drafts) const;

  float size_of(std::size_t line) const { return prints_[line].size; }

  /// Gives the page's headings their levels.
  void rank_headings(std::vector<Draft>& drafts) const;

  const LineJoiner& joiner() const { return joiner_; }

 private:
  LineJoiner joiner_;
  std::vector<Print> prints_;
  /// Of most of the page's text.
  Print body_;
};

}  // namespace mortar::ocr
