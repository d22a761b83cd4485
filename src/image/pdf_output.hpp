#pragma once

#include <filesystem>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include <mortar/image.hpp>

namespace mortar::detail {

/// A line of invisible text, in pixels from the top left of what a viewer shows.
struct HiddenLine {
  struct Word {
    /// From left to right, whatever the script, as PDF readers expect.
    std::u32string text;
    /// Where its baseline starts.
    float x = 0;
    float y = 0;
    float width = 0;
    bool space_follows = false;
  };
  /// The unit vector of the baselines.
  float along_x = 1;
  float along_y = 0;
  /// Of the font: four fifths lie above the baseline.
  float size = 0;
  std::vector<Word> words;
};

/// A PDF made of documents' own pages, with invisible text. It is exported for the OCR library.
class MORTAR_API PdfOutput {
 public:
  PdfOutput();
  ~PdfOutput();

  void append(const Document& document);
  /// `index` counts within the document that was appended last. Its image has this size.
  void add_text(int index, int width, int height, const std::vector<HiddenLine>& lines);

  void write(std::ostream& stream);
  void save(const std::filesystem::path& path);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mortar::detail
