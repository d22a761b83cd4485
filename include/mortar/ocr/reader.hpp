#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include <mortar/image.hpp>
#include <mortar/ocr/models.hpp>
#include <mortar/ocr/page.hpp>
#include <mortar/report.hpp>
#include <mortar/session_options.hpp>

namespace mortar::ocr {

enum class Stage { detect, classify, recognise };

/// A threshold left unset comes from the model's config, or else has the value in brackets.
struct DetectorOptions {
  /// Replaces `ReaderOptions::session` for this stage.
  std::optional<SessionOptions> session{};
  /// The probability from which a pixel is text, 0 to 1 (0.3).
  std::optional<float> pixel_threshold{};
  /// The mean probability that a line's pixels need, 0 to 1 (0.5).
  std::optional<float> box_threshold{};
  /// A box grows on each side by this times its area over its perimeter, 0 to 10 (1.4).
  std::optional<float> unclip_ratio{};
  /// Joins text pixels that are one pixel apart.
  bool dilate = true;
  /// Boxes thinner than this, in the detector's pixels and before they grow, are dropped.
  int min_box_size = 3;
  /// Keeps only this many boxes, those with the best scores. 0 keeps all.
  int max_boxes = 0;
  /// Resizes the image by this factor, up to 8. 0 fits it to the size of the text.
  float scale = 0;
  /// Shrinks the image so that no side is longer, whatever `scale` is. 0 or at least 32.
  int max_side = 0;
  /// The longest side of one input to the model, 256 to 8192. Larger images go in tiles.
  int tile_size = 960;
};

struct ClassifierOptions {
  /// Replaces `ReaderOptions::session` for this stage.
  std::optional<SessionOptions> session{};
  /// The probability from which a line counts as upside down, 0 to 1. If there is a recogniser,
  /// the line is turned only if it also reads better that way.
  float threshold = 0.9F;
};

struct RecogniserOptions {
  /// Replaces `ReaderOptions::session` for this stage.
  std::optional<SessionOptions> session{};
  /// Lines with a lower score are dropped from a page, 0 to 1.
  float min_score = 0.5F;
  /// The evidence from which a space that the model left out is put in, 0 to 1. 1 adds none.
  float space_threshold = 0.5F;
  /// Lines in one run of the model, up to 256. 0 is 1 on the CPU and 8 on other devices.
  int batch_size = 0;
};

struct ReaderOptions {
  /// Left empty: `Models::named(Models::default_name)`, which may download them.
  Models models{};
  Stages stages{};
  /// For every stage. The reader runs tiles and lines side by side, so here `threads = 0` means
  /// one thread for each run.
  SessionOptions session{};
  DetectorOptions detector{};
  ClassifierOptions classifier{};
  RecogniserOptions recogniser{};
  /// How many threads work on a page, counting the caller's. 0 is `available_cores()`.
  int threads = 0;
  /// Reads columns of prose one after the other. Off: everything is read row by row.
  bool columns = true;
  /// Pads inputs to a few shapes, since devices set up anew for each. Unset: on, except on the CPU.
  std::optional<bool> few_shapes{};
};

struct ReadOptions {
  /// The only characters to return, besides spaces, as UTF-8. Empty allows all.
  std::string allowed_characters{};
  /// Called on the calling thread after each stage that is in use, with the page so far.
  std::function<void(Stage, const Page&)> on_stage{};
  /// Ends the call with `cancelled`.
  std::stop_token stop{};
  /// For `read_page`: takes the text that a PDF's page holds itself, and reads only the rest.
  bool pdf_text = false;
};

/// The classifier's opinion of one line.
struct Direction {
  int angle = 0;  ///< 0 or 180.
  float score = 0;
};

struct StageReport {
  Stage stage;
  Report report;
};

/// Reads text from images. Copies share the models, and any number of threads may use one at once.
class MORTAR_API Reader {
 public:
  explicit Reader(const ReaderOptions& options = {});
  Reader(const Reader&) = default;
  Reader& operator=(const Reader&) = default;

  /// Runs every stage that is in use.
  Page read(ImageView image, const ReadOptions& options = {}) const;

  /// Reads what can be salvaged of a file's page, counting from 0, and sets its `damage`. The
  /// browser build lacks it, as it lacks `Document`.
  Page read_page(const Document& document, int index, const ReadOptions& options = {}) const;

  /// The detector alone: lines with a box and a score, in reading order.
  std::vector<Line> detect(ImageView image, const ReadOptions& options = {}) const;
  /// The classifier alone, on the image of one line.
  Direction classify(ImageView line) const;
  /// The recogniser alone: one line for each box, in the same order, whatever its score.
  std::vector<Line> recognise(ImageView image, std::span<const Box> boxes,
                              const ReadOptions& options = {}) const;

  /// Where each loaded model runs, and which providers were skipped.
  std::vector<StageReport> reports() const;

 private:
  bool reads_columns() const noexcept;

  struct State;
  std::shared_ptr<const State> state_;
};

MORTAR_API std::string_view to_string(Stage stage) noexcept;

}  // namespace mortar::ocr
