#pragma once

#include "ocr/ctc.hpp"
#include "ocr/ink.hpp"
#include "ocr/network.hpp"

namespace mortar::ocr {

/// Reads the text within boxes. A box's result depends on nothing but its own pixels.
class Recogniser {
 public:
  explicit Recogniser(const ReaderOptions& options);

  /// When a short line is padded to the width that the models were trained on, which is slower.
  enum class Padding { never, if_doubtful, always };

  /// One line for each box. `allowed` comes from `Dictionary::classes_of`, or is empty.
  std::vector<Line> recognise(Job& job, std::span<const Box> boxes,
                              std::span<const int> allowed = {},
                              Padding padding = Padding::if_doubtful) const;

  const Network network;
  const Dictionary dictionary;

 private:
  /// The columns of a line that go through the model together.
  struct Piece {
    std::size_t line;
    Box box;
    int begin;
    int width;
    int padded_width;
    std::vector<Glyph> glyphs;
  };

  Ink measure_ink(Job& job, const Box& box) const;
  void cut(std::size_t line, const Box& box, const Ink& ink, std::vector<Piece>& pieces) const;
  void read_short_again(Job& job, std::span<Piece> pieces, std::span<const int> allowed) const;
  void read_all(Job& job, std::span<Piece> pieces, std::span<const int> allowed) const;
  void read(Job& job, std::span<Piece* const> batch, std::span<const int> allowed) const;

  int height_;
  int fixed_width_;
  std::size_t batch_size_;
  float space_threshold_;
};

}  // namespace mortar::ocr
