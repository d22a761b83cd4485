#if !defined(_WIN32)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cstring>
#include <future>
#include <optional>
#include <set>

#include <mortar/ocr.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace mortar::ocr {
namespace {

using test::throws;

Models v4() { return Models::from_folder(test::asset("ocr-v4")); }

const Reader& reader() {
  static const Reader shared({.models = v4()});
  return shared;
}

const Image& sample() {
  static const Image image = load_image(MORTAR_OCR_SAMPLE);
  return image;
}

const Page& expected() {
  static const Page page = reader().read(sample());
  return page;
}

std::vector<std::byte> bytes_of(const std::filesystem::path& path) {
  std::vector<std::byte> bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

/// The shapes that the profile shows at the first convolution, which takes three channels.
std::set<std::string> input_shapes(const std::filesystem::path& folder) {
  std::set<std::string> shapes;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::ifstream file(entry.path());
    for (std::string event; std::getline(file, event);) {
      const std::size_t inputs = event.find("input_type_shape");
      if (inputs == std::string::npos) continue;
      const std::size_t begin = event.find(":[", event.find("float", inputs)) + 2;
      const std::string shape = event.substr(begin, event.find(']', begin) - begin);
      if (shape.find(",3,") == shape.find(',') && std::ranges::count(shape, ',') == 3)
        shapes.insert(shape);
    }
  }
  return shapes;
}

TEST(Reader, ManyThreadsShareOne) {
  ASSERT_TRUE(expected().text().starts_with("Corner Bakery\n12 Mill Lane\nRye bread\t4.20\n"));
  std::vector<std::future<Page>> pages(4);
  for (auto& page : pages)
    page = std::async(std::launch::async, [] { return reader().read(sample()); });
  for (auto& page : pages) EXPECT_EQ(page.get().text(), expected().text());
}

TEST(Reader, TakesModelsAndImagesAsBytes) {
  Models models = v4();
  for (Model* model : {&models.detector, &models.classifier, &models.recogniser}) {
    *model = {.bytes = bytes_of(model->path)};
  }
  const Reader from_bytes({.models = std::move(models)});
  EXPECT_EQ(from_bytes.read(decode_image(bytes_of(MORTAR_OCR_SAMPLE))).text(), expected().text());
}

TEST(Reader, TakesRawPixelsWithAStride) {
  const ImageView grey = sample();
  const std::size_t stride = grey.width * 4 + 13;
  std::vector<std::uint8_t> pixels(stride * grey.height, 255);
  for (int y = 0; y < grey.height; ++y) {
    for (int x = 0; x < grey.width; ++x)
      std::memset(&pixels[y * stride + x * 4], grey.row(y)[x], 3);
  }
  const ImageView view{pixels.data(), grey.width, grey.height, PixelFormat::bgra, stride};
  EXPECT_EQ(reader().read(view).text(), expected().text());
}

TEST(Reader, EachStageRunsAlone) {
  const std::vector<Line> found = reader().detect(sample());
  ASSERT_EQ(found.size(), expected().lines.size());
  const std::vector boxes{found[1].box, found[0].box};
  const std::vector<Line> lines = reader().recognise(sample(), boxes);
  EXPECT_EQ(lines[0].text, "12 Mill Lane");
  EXPECT_EQ(lines[1].text, "Corner Bakery");
  EXPECT_EQ(lines[1].score, expected().lines[0].score);

  Image title(300, 56, PixelFormat::grey);
  for (int y = 0; y < 56; ++y) std::memcpy(title.row(y), sample().view().row(y + 20) + 60, 300);
  EXPECT_EQ(reader().classify(title).angle, 0);
  std::ranges::reverse(title.pixels());
  EXPECT_EQ(reader().classify(title).angle, 180);
}

TEST(Reader, StreamsEachStageAndCanBeCancelled) {
  std::vector<std::string> seen;
  std::stop_source stop;
  const auto note = [&](Stage stage, const Page& page) {
    seen.push_back(std::string(to_string(stage)) + ':' + page.lines.at(0).text);
  };
  reader().read(sample(), {.on_stage = note});
  EXPECT_EQ(seen, (std::vector<std::string>{"detect:", "classify:", "recognise:Corner Bakery"}));

  const auto cancel = [&](Stage, const Page&) { stop.request_stop(); };
  EXPECT_TRUE(throws(ErrorCode::cancelled, {}, [&] {
    reader().read(sample(), {.on_stage = cancel, .stop = stop.get_token()});
  }));
}

TEST(Reader, ASizeLimitReachesTheDetector) {
  const test::TemporaryFolder folder;
  Image image(2000, 2000, PixelFormat::grey);
  std::memset(image.row(900), 255, 40'000);
  Reader({.models = v4(),
          .stages = {.classify = false, .recognise = false},
          .session = {.providers = {{"cpu"}}, .profile_prefix = folder.path() / "run"},
          .detector = {.scale = 1, .max_side = 960}})
      .read(image);
  EXPECT_EQ(input_shapes(folder.path()), std::set<std::string>{"1,3,960,960"});
}

TEST(Reader, FewShapesAreFewAndReadTheSame) {
  const test::TemporaryFolder folder;
  const SessionOptions profiled{.providers = {{"cpu"}}, .profile_prefix = folder.path() / "run"};
  const Page page = Reader({.models = v4(),
                            .recogniser = {.session = profiled, .batch_size = 2},
                            .few_shapes = true})
                        .read(sample());
  EXPECT_EQ(page.text(), expected().text());
  EXPECT_EQ(input_shapes(folder.path()),
            (std::set<std::string>{"2,3,48,160", "2,3,48,320", "2,3,48,640"}));
}

TEST(Reader, ReportsTheFallbacksOfEachStage) {
  const SessionOptions cuda{.providers = {{"cuda"}}, .fallback = true};
  const auto reports =
      Reader({.models = v4(), .stages = {.recognise = false}, .detector = {.session = cuda}})
          .reports();
  ASSERT_EQ(reports.size(), 2);
  EXPECT_EQ(reports[0].report.fallbacks.at(0).provider, "cuda");
  EXPECT_TRUE(reports[1].report.fallbacks.empty());
}

TEST(Reader, NamesWhatIsWrong) {
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"box_threshold must be 0 to 1"},
                     [] { return Reader({.detector = {.box_threshold = 50}}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_model, {"rec_infer.onnx is not a detector"},
                     [] { return Reader({.models = {.detector = v4().recogniser}}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"box 0"},
                     [] { reader().recognise(sample(), std::vector<Box>(1)); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"none of the allowed"},
                     [] { reader().read(sample(), {.allowed_characters = "\xF0\x9F\x99\x82"}); }));
}

#if !defined(_WIN32)
TEST(Reader, WorksAndIsDestroyedInAForkedChild) {
  std::optional<Reader> threaded(ReaderOptions{.models = v4(), .threads = 3});
  const std::string text = threaded->read(sample()).text();
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    const bool same = threaded->read(sample()).text() == text;
    threaded.reset();
    _exit(same ? 0 : 1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

TEST(SearchablePdf, GivesRightToLeftTextBack) {
  const auto box = [](float left, float right) {
    return Box{{{left, 10}, {right, 10}, {right, 40}, {left, 40}}};
  };
  const std::string first = "\u05D0\u05D1\u05D2";
  const std::string last = "(\u05D3\u05D4\u05D5)";
  const Line line{first + " 12 " + last,
                  1,
                  box(10, 230),
                  {{first, 1, box(170, 225)}, {"12", 1, box(120, 155)}, {last, 1, box(15, 105)}}};
  SearchablePdf pdf{Document(MORTAR_OCR_SAMPLE)};
  const Page page{sample().width(), sample().height(), 0, {line}};
  pdf.add_text(0, page);
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"given its text"}, [&] { pdf.add_text(0, page); }));
  const test::TemporaryFolder folder;
  pdf.save(folder.path() / "a.pdf");
  EXPECT_EQ(
      reader().read_page(Document(folder.path() / "a.pdf"), 0, {.pdf_text = true}).lines.at(0).text,
      line.text);
}

}  // namespace
}  // namespace mortar::ocr
