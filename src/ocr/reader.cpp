#include <mortar/ocr/reader.hpp>

#include <algorithm>

#include "ocr/detector.hpp"
#include "ocr/orientation.hpp"
#include "ocr/reading_order.hpp"
#include "ocr/strays.hpp"
#include "ocr/structure.hpp"
#include "support/text.hpp"

namespace mortar::ocr {
namespace {

using detail::fail;

template <class T>
void check_range(std::string_view name, T value, int lowest, int highest) {
  if (value >= lowest && value <= highest) return;
  fail(ErrorCode::invalid_argument, name, " must be ", lowest, " to ", highest, ", got ", value);
}

void check(const ReaderOptions& options) {
  const DetectorOptions& detector = options.detector;
  check_range("pixel_threshold", detector.pixel_threshold.value_or(0), 0, 1);
  check_range("box_threshold", detector.box_threshold.value_or(0), 0, 1);
  check_range("unclip_ratio", detector.unclip_ratio.value_or(0), 0, 10);
  check_range("min_box_size", detector.min_box_size, 0, 1'000'000);
  check_range("max_boxes", detector.max_boxes, 0, 1'000'000);
  check_range("scale", detector.scale, 0, 8);
  if (detector.max_side != 0) check_range("max_side", detector.max_side, 32, 1'000'000);
  check_range("tile_size", detector.tile_size, 256, 8192);
  check_range("the classifier's threshold", options.classifier.threshold, 0, 1);
  check_range("min_score", options.recogniser.min_score, 0, 1);
  check_range("space_threshold", options.recogniser.space_threshold, 0, 1);
  check_range("batch_size", options.recogniser.batch_size, 0, 256);
  check_range("threads", options.threads, 0, 1024);
  if (!options.stages.detect && !options.stages.classify && !options.stages.recognise) {
    fail(ErrorCode::invalid_argument, "every stage is turned off");
  }
}

template <class T>
const T& require(const std::optional<T>& stage, std::string_view role) {
  if (!stage) fail(ErrorCode::invalid_argument, "this reader was made without a ", role);
  return *stage;
}

}  // namespace

struct Reader::State {
  explicit State(const ReaderOptions& options)
      : stages(options.stages),
        columns(options.columns),
        finds_strays(stages.detect && options.detector.max_boxes == 0),
        min_score(options.recogniser.min_score),
        workers(options.threads) {
    if (stages.detect) detector.emplace(options);
    const bool can_do_without = options.models.classifier.empty() && stages.recognise;
    if (stages.classify && !can_do_without) classifier.emplace(options);
    if (stages.recognise) recogniser.emplace(options);
  }

  Orientation orientation() const {
    return {classifier ? &*classifier : nullptr, recogniser ? &*recogniser : nullptr};
  }

  std::vector<int> allowed_classes(const ReadOptions& options) const {
    if (!recogniser || options.allowed_characters.empty()) return {};
    return recogniser->dictionary.classes_of(options.allowed_characters);
  }

  std::vector<Line> find_lines(Job& job, int quarters) const {
    const Box frame = turned(job.frame(), quarters);
    return detector ? detector->detect(job, frame) : std::vector{Line{.score = 1, .box = frame}};
  }

  std::vector<Line> read_lines(Job& job, const std::vector<Line>& found,
                               std::span<const int> allowed) const {
    // The detector can miss a character or two that fill a tiny image.
    const bool is_guess = found.empty() &&
                          std::min(width_of(job.frame()), height_of(job.frame())) >= 8 &&
                          height_of(job.frame()) <= 256;
    std::vector<Line> lines =
        recogniser->recognise(job, is_guess ? std::vector{job.frame()} : boxes_of(found));
    orientation().reread_turned(job, lines, stages.classify);
    const auto drop_below = [&](float score) {
      std::erase_if(lines,
                    [&](const Line& line) { return line.text.empty() || line.score < score; });
    };
    if (is_guess) drop_below(0.9F);
    // Directions are judged on the unrestricted text, which is all that tells them apart.
    if (!allowed.empty()) lines = recogniser->recognise(job, boxes_of(lines), allowed);
    drop_below(min_score);
    if (!finds_strays) return lines;
    const Point direction = row_direction(lines, prevailing_quarters(lines, 0));
    add_strays(job, *recogniser, allowed, direction, lines);
    drop_below(min_score);
    return lines;
  }

  Stages stages;
  bool columns;
  bool finds_strays;
  float min_score;
  std::optional<Detector> detector;
  std::optional<Classifier> classifier;
  std::optional<Recogniser> recogniser;
  mutable Workers workers;
};

Reader::Reader(const ReaderOptions& options) {
  check(options);
  const Models& models = options.models;
  if (models.detector.empty() && models.classifier.empty() && models.recogniser.empty()) {
    ReaderOptions complete = options;
    complete.models =
        Models::named(Models::default_name, options.stages, {.stop = options.session.stop});
    if (!models.dictionary.empty()) complete.models.dictionary = models.dictionary;
    state_ = std::make_shared<State>(complete);
  } else {
    state_ = std::make_shared<State>(options);
  }
}

Page Reader::read(ImageView image, const ReadOptions& options) const {
  const State& state = *state_;
  const std::vector<int> allowed = state.allowed_classes(options);
  Job job(image, state.workers, options.stop);
  std::vector<Line> lines;
  int quarters = 0;
  bool vertical = false;
  const auto make_page = [&] {
    Page page{image.width, image.height, (quarters + (vertical ? 3 : 0)) % 4 * 90, lines,
              job.model_nanoseconds * 1e-9};
    page.vertical = vertical;
    arrange(page, job.image(), state.columns);
    return page;
  };
  const auto finish = [&](Stage stage) {
    if (options.on_stage) options.on_stage(stage, make_page());
    job.check_stop();
  };

  lines = state.find_lines(job, 0);
  if (state.stages.detect) finish(Stage::detect);
  if (state.stages.classify) {
    quarters = state.orientation().page_quarters(job, lines);
    // The detector, too, does best on upright text.
    if (quarters != 0) lines = state.find_lines(job, quarters);
    if (!state.stages.recognise) state.orientation().turn_boxes(job, lines);
    finish(Stage::classify);
  }
  if (state.stages.recognise) {
    lines = state.read_lines(job, lines, allowed);
    const int prevailing = prevailing_quarters(lines, quarters);
    vertical = (state.stages.classify || prevailing == 1) &&
               state.orientation().is_vertical_writing(job, lines, prevailing);
    if (state.stages.classify || vertical) quarters = prevailing;
    finish(Stage::recognise);
  }
  return make_page();
}

std::vector<Line> Reader::detect(ImageView image, const ReadOptions& options) const {
  Job job(image, state_->workers, options.stop);
  std::vector<Line> lines = require(state_->detector, "detector").detect(job, job.frame());
  sort_for_reading(lines, 0, state_->columns);
  clip(lines, image.width, image.height);
  return lines;
}

Direction Reader::classify(ImageView line) const {
  const Classifier& classifier = require(state_->classifier, "classifier");
  Job job(line, state_->workers, {});
  const float inverted = classifier.classify(job, std::vector{job.frame()})[0];
  return inverted >= classifier.threshold ? Direction{180, inverted} : Direction{0, 1 - inverted};
}

std::vector<Line> Reader::recognise(ImageView image, std::span<const Box> boxes,
                                    const ReadOptions& options) const {
  const Recogniser& recogniser = require(state_->recogniser, "recogniser");
  for (std::size_t index = 0; index < boxes.size(); ++index) {
    if (!is_convex(boxes[index])) {
      fail(ErrorCode::invalid_argument, "box ", index,
           " must have four distinct, finite corners, clockwise from the text's top left");
    }
  }
  Job job(image, state_->workers, options.stop);
  return recogniser.recognise(job, boxes, state_->allowed_classes(options));
}

std::vector<StageReport> Reader::reports() const {
  std::vector<StageReport> reports;
  const auto add = [&](Stage stage, const auto& model) {
    if (model) reports.push_back({stage, model->network.session.report()});
  };
  add(Stage::detect, state_->detector);
  add(Stage::classify, state_->classifier);
  add(Stage::recognise, state_->recogniser);
  return reports;
}

bool Reader::reads_columns() const noexcept { return state_->columns; }

std::string_view to_string(Stage stage) noexcept {
  if (stage == Stage::detect) return "detect";
  return stage == Stage::classify ? "classify" : "recognise";
}

}  // namespace mortar::ocr
