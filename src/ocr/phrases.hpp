#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "ocr/page_ink.hpp"
#include "ocr/reading_order.hpp"

namespace mortar::ocr {

/// A word in the reading frame.
struct PlacedWord : Bounds {
  std::u32string text;
  /// The indices of its line, and of it within that line.
  std::size_t line = 0;
  std::size_t index = 0;
  bool follows_space = false;
};

/// Words of one row that stand together, from first to last in the frame.
struct Phrase : Bounds {
  std::vector<PlacedWord> words;

  using Bounds::add;
  void add(const PlacedWord& word);
  void add(const Phrase& other);
  std::u32string text() const;
};

/// The phrases at one height, from first to last.
struct Row : Bounds {
  std::vector<Phrase> phrases;
  /// Of its typical phrase.
  float level = 0;
  float line_height = 0;
};

std::vector<PlacedWord> place_words(const Line& line, std::size_t index, const ReadingFrame& frame);

/// A new phrase starts at each gap that is wider than any space.
Row make_row(std::vector<PlacedWord> words);

/// Makes one phrase again of each line of justified prose whose spaces are as wide as gaps.
void join_justified(std::span<Row> rows);

/// Whether a word is a bullet, or a list's number or letter.
bool is_list_marker(std::u32string_view word);
bool is_bullet(char32_t code);
/// A bullet that says something: a tick, a cross or a box for one.
bool is_check_mark(char32_t code);

/// Joins the lines of a page's paragraphs and cells.
class LineJoiner {
 public:
  explicit LineJoiner(const std::vector<Line>& lines);

  /// Appends the next line, and mends a word that was broken between them.
  void join(std::u32string& text, std::u32string_view line) const;

 private:
  /// Whether the page's other words show that a hyphen belongs between the two.
  bool is_compound(const std::u32string& first, const std::u32string& second) const;

  std::multiset<std::u32string> words_;
};

}  // namespace mortar::ocr
