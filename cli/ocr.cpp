#include <fmt/core.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#else
#include <unistd.h>
#endif

#include <algorithm>
#include <chrono>
#include <utility>

#include "ocr_batch.hpp"
#include "progress.hpp"
#include "session_flags.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

class Ocr final : public Command {
 public:
  void declare(Flags flags) override {
    flags.arguments("PATH", paths_, "Images, PDFs, folders of them, or - for standard input");
    flags.option("-m,--models", "NAME_OR_FOLDER", models_,
                 "A folder, or a name from the hub:\n" + detail::join(ocr::Models::names(), " "));
    flags.suggest("--models", ocr::Models::names());
    flags.option("--dictionary", "FILE", dictionary_,
                 "The recogniser's characters, as text or YAML");
    std::vector<std::string> format_names;
    for (const OcrFormat& format : ocr_formats()) format_names.push_back(format.name);
    flags.choice("-f,--format", format_, format_names,
                 "By default text, or what the name of --output says");
    flags.flag("--json", json_, "The same as --format jsonl");
    flags.option("-o,--output", "FILE", output_, "Write the results to one file");
    flags.option("--output-dir", "FOLDER", output_folder_,
                 "Write one file for each input, mirroring the folders");
    flags.flag("--resume", resume_, "Skip the inputs that are done in --output-dir");
    flags.option("--pages", "LIST", pages_, "Read only these pages of each file, such as 1-3,7");
    flags.flag("--pdf-text", batch_.read_options.pdf_text,
               "Take a PDF's own text, and read only the rest");
    flags.option("--password", "TEXT", batch_.password,
                 "For encrypted PDFs; or set MORTAR_PDF_PASSWORD");
    flags.option("--draw", "FOLDER_OR_PNG", draw_, "Save pictures with the boxes and the text");
    flags.option("--allow", "CHARACTERS", batch_.read_options.allowed_characters,
                 "Return only these characters");
    flags.flag("--rows", rows_, "Read row by row, even across columns of prose");
    flags.flag("--timing", timing_, "Say where each model ran and where the time went");
    flags.option("--dpi", "N", batch_.image_options.pdf_dpi, 10, 1200,
                 "The resolution of PDF pages");
    flags.option("--max-pixels", "N", max_pixels_, 1, 500'000'000, "Refuse larger images");
    declare_stages(flags.group("Stages"));
    session_.declare(flags);
    flags.examples(
        "  mortar ocr receipt.jpg\n"
        "  mortar ocr scans/ --format jsonl > scans.jsonl\n"
        "  mortar ocr scan.pdf --format pdf --output searchable.pdf\n"
        "  mortar ocr scans/ --format markdown --output-dir text/ --resume\n"
        "  mortar ocr meter.png --allow 0123456789. --draw meter-read.png");
  }

  int run() override {
    if (no_detect_ && no_classify_ && no_recognise_) throw Misuse("every stage is turned off");
    choose_format();
    batch_.pages = PageSelection(pages_);
    if (batch_.password.empty())
      batch_.password = detail::environment_variable("MORTAR_PDF_PASSWORD");
    batch_.image_options.max_pixels = max_pixels_;
    batch_.draw = detail::from_utf8(draw_);
    plan_files();
    const fs::path pictures =
        names_one_picture(batch_.draw) ? batch_.draw.parent_path() : batch_.draw;
    if (!pictures.empty()) fs::create_directories(pictures);

    const Clock::time_point start = Clock::now();
    const ocr::ReaderOptions options = reader_options();
    const ocr::Reader reader(options);
    for (const auto& [stage, report] : reader.reports()) {
      warn_of_shortfalls(report, detail::concat(stage));
      if (timing_) print_note(detail::concat(stage, ": ", describe_providers(report), '\n'));
    }
    batch_.pages_at_once = pages_at_once(options.threads);

    const Clock::time_point loaded = Clock::now();
    const OcrTotals totals = run_ocr_batch(reader, batch_);
    if (timing_) {
      using Seconds = std::chrono::duration<double>;
      print_note(
          fmt::format("loading: {:.3f} s\nreading: {:.3f} s for {} pages\n"
                      "in the models: {:.3f} s, summed over threads\n",
                      Seconds(loaded - start).count(), Seconds(Clock::now() - loaded).count(),
                      totals.pages, totals.model_seconds));
    }
    return totals.failures > 0 ? 1 : 0;
  }

 private:
  void choose_format() {
    if (json_ && !format_.empty() && format_ != "jsonl" && format_ != "text")
      throw Misuse("--json contradicts --format " + format_);
    if (json_) format_ = "jsonl";
    const std::string extension =
        detail::lower_case(detail::to_utf8(detail::from_utf8(output_).extension()));
    batch_.format = ocr_formats()[0];
    for (const OcrFormat& format : ocr_formats()) {
      if (format_.empty() ? format.extension == extension : format.name == format_)
        batch_.format = format;
    }
    if (format_.empty() && !extension.empty() && extension != batch_.format.extension) {
      std::vector<std::string> known;
      for (const OcrFormat& format : ocr_formats()) known.push_back(format.extension);
      throw Misuse(detail::concat("cannot tell the format of --output ", output_,
                                  "; give --format, or end the name in one of ",
                                  detail::join(known, " ")));
    }
    const std::string& name = batch_.format.name;
    if (no_recognise_ && (name == "text" || name == "markdown" || name == "pdf")) {
      throw Misuse(
          "--no-recognise gives boxes without text; choose --format jsonl, tsv, hocr or alto");
    }
    if (name != "pdf") return;
    batch_.read_options.pdf_text = true;
    if ((!output_.empty() && output_ != "-") || !output_folder_.empty()) return;
    if (isatty(fileno(stdout)) != 0) throw Misuse("--format pdf needs --output or --output-dir");
#ifdef _WIN32
    _setmode(_fileno(stdout), _O_BINARY);
#endif
  }

  void plan_files() {
    if (!output_.empty() && !output_folder_.empty())
      throw Misuse("--output contradicts --output-dir");
    if (resume_ && output_folder_.empty()) throw Misuse("--resume needs --output-dir");
    const fs::path folder = detail::from_utf8(output_folder_);
    batch_.sources = list_ocr_sources(paths_, {batch_.draw, folder});
    batch_.output = detail::from_utf8(output_ == "-" ? "" : output_);
    batch_.is_file_by_file = !folder.empty();
    if (!batch_.output.empty()) check_output_file(batch_.output, batch_.format, batch_.sources);
    if (!folder.empty()) plan_output_folder(folder, batch_.format, resume_, paths_, batch_.sources);
  }

  void declare_stages(Flags flags) {
    ocr::DetectorOptions& detector = options_.detector;
    flags.flag("--no-detect", no_detect_, "Take each image as one line");
    flags.flag("--no-classify", no_classify_, "Take pages to be upright, and turn no line over");
    flags.flag("--no-recognise", no_recognise_, "Find boxes only");
    flags.option("--on-cpu", "STAGE", on_cpu_, "Keep detect, classify or recognise on the CPU");
    flags.suggest("--on-cpu", {"detect", "classify", "recognise"});
    flags.option("--scale", "X", scale_, 0.01, 8,
                 "Resize for the detector; by default, to the text");
    flags.option("--max-side", "N", detector.max_side, 32, 1'000'000,
                 "Shrink the detector's image to this");
    flags.option("--tile-size", "N", detector.tile_size, 256, 8192, "The detector's largest input");
    flags.option("--pixel-threshold", "P", pixel_threshold_, 0.001, 1,
                 "From which a pixel is text");
    flags.option("--box-threshold", "P", box_threshold_, 0.001, 1, "The score that a box needs");
    flags.option("--unclip-ratio", "X", unclip_ratio_, 0.001, 10, "How much boxes grow");
    flags.flag("--no-dilate", no_dilate_, "Keep text pixels apart that nearly touch");
    flags.option("--min-box-size", "N", detector.min_box_size, 0, 1'000'000, "Drop thinner boxes");
    flags.option("--max-boxes", "N", detector.max_boxes, 1, 1'000'000, "Keep only the best boxes");
    flags.option("--turn-threshold", "P", turn_threshold_, 0, 1,
                 "From which a line may be upside down");
    flags.option("--min-score", "P", min_score_, 0, 1, "Drop lines that score less");
    flags.option("--space-threshold", "P", space_threshold_, 0, 1,
                 "From which a lost space is put in");
    flags.option("--batch-size", "N", options_.recogniser.batch_size, 1, 256, "Lines in one run");
  }

  ocr::ReaderOptions reader_options() const {
    ocr::ReaderOptions options = options_;
    options.stages = {!no_detect_, !no_classify_, !no_recognise_};
    options.columns = !rows_;
    options.session = session_.options();
    options.threads = std::exchange(options.session.threads, 0);
    for (const std::string& stage : on_cpu_) session_of(stage, options) = options.session.on_cpu();

    if (pixel_threshold_ > 0) options.detector.pixel_threshold = pixel_threshold_;
    if (box_threshold_ > 0) options.detector.box_threshold = box_threshold_;
    if (unclip_ratio_ > 0) options.detector.unclip_ratio = unclip_ratio_;
    options.detector.scale = scale_;
    options.detector.dilate = !no_dilate_;
    options.classifier.threshold = turn_threshold_;
    options.recogniser.min_score = min_score_;
    options.recogniser.space_threshold = space_threshold_;

    options.models = find_models(options.stages);
    if (!dictionary_.empty()) {
      options.models.dictionary =
          detail::read_file(detail::from_utf8(dictionary_), "dictionary", 16 << 20);
      if (options.models.dictionary.empty()) {
        detail::fail(ErrorCode::invalid_data, "dictionary ", dictionary_, " is empty");
      }
    }
    return options;
  }

  static std::optional<SessionOptions>& session_of(const std::string& stage,
                                                   ocr::ReaderOptions& options) {
    if (stage == "detect") return options.detector.session;
    if (stage == "classify") return options.classifier.session;
    if (stage == "recognise") return options.recogniser.session;
    throw Misuse("--on-cpu: expected detect, classify or recognise, got \"" + stage + '"');
  }

  ocr::Models find_models(const ocr::Stages& stages) const {
    const fs::path folder = detail::from_utf8(models_);
    std::error_code ignored;
    if (fs::exists(folder, ignored) || folder.has_parent_path())
      return ocr::Models::from_folder(folder);
    return ocr::Models::named(models_, stages, download_options());
  }

  /// Enough to hide what each page does on one thread, and few enough to keep memory low.
  static int pages_at_once(int threads) {
    if (threads == 0) threads = available_cores();
    return threads <= 1 ? 1 : std::min(2 + threads / 4, 8);
  }

  std::vector<std::string> paths_;
  std::string models_{ocr::Models::default_name};
  std::string dictionary_;
  std::string format_;
  std::string output_;
  std::string output_folder_;
  std::string pages_;
  std::string draw_;
  std::vector<std::string> on_cpu_;
  SessionFlags session_;
  OcrBatch batch_;
  ocr::ReaderOptions options_;
  int max_pixels_ = static_cast<int>(batch_.image_options.max_pixels);
  // Zero leaves these to the library.
  double scale_ = 0;
  double pixel_threshold_ = 0;
  double box_threshold_ = 0;
  double unclip_ratio_ = 0;
  double turn_threshold_ = options_.classifier.threshold;
  double min_score_ = options_.recogniser.min_score;
  double space_threshold_ = options_.recogniser.space_threshold;
  bool json_ = false;
  bool resume_ = false;
  bool rows_ = false;
  bool timing_ = false;
  bool no_detect_ = false;
  bool no_classify_ = false;
  bool no_recognise_ = false;
  bool no_dilate_ = false;
};

}  // namespace

std::unique_ptr<Command> ocr_command() { return std::make_unique<Ocr>(); }

}  // namespace mortar::cli
