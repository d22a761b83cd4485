#include "ocr_batch.hpp"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include <cstdio>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <thread>

#include "ocr_draw.hpp"
#include "progress.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;
using detail::concat;

Document read_standard_input(const ImageOptions& options) {
#ifdef _WIN32
  _setmode(_fileno(stdin), _O_BINARY);
#endif
  constexpr std::size_t chunk = 1 << 20;
  std::vector<std::byte> bytes;
  // Just past a document's limit, which then says what is wrong.
  for (std::size_t count = chunk; count == chunk && bytes.size() <= 1024 * chunk;) {
    const std::size_t filled = bytes.size();
    bytes.resize(filled + chunk);
    count = std::fread(bytes.data() + filled, 1, chunk, stdin);
    bytes.resize(filled + count);
  }
  return Document(bytes, options);
}

/// A page on its way from its file to the output.
struct Task {
  std::size_t position = 0;
  std::string source;
  std::optional<Document> document;
  int index = 0;
  fs::path picture;
  std::optional<ocr::Page> page;
  std::string error;
};

class Runner {
 public:
  Runner(const ocr::Reader& reader, const OcrBatch& batch)
      : reader_(reader),
        batch_(batch),
        expected_(batch.sources.size()),
        writer_(text_, batch.format) {
    if (batch.draw.empty()) return;
    painter_.emplace();
    for (const OcrSource& source : batch.sources) taken_.insert(identity(source.path));
  }

  OcrTotals run() {
    progress_.update(0, expected_);
    {
      // While one page is decoded or sorted, another keeps the processors busy.
      std::vector<std::jthread> threads;
      for (int count = 1; count < batch_.pages_at_once; ++count)
        threads.emplace_back([this] { work(); });
      work();
    }
    if (fatal_) std::rethrow_exception(fatal_);
    writer_.finish();
    print(text_.str());
    return totals_;
  }

 private:
  void work() {
    try {
      while (std::optional<Task> task = next_task()) {
        if (task->document) process(*task);
        deliver(std::move(*task));
      }
    } catch (...) {
      const std::lock_guard lock(output_mutex_);
      if (!fatal_) fatal_ = std::current_exception();
      aborted_ = true;
    }
  }

  std::optional<Task> next_task() {
    const std::lock_guard lock(input_mutex_);
    if (aborted_) return std::nullopt;
    if (!current_.document || ++current_.index == current_.document->page_count()) {
      current_ = {};
      if (next_source_ == batch_.sources.size()) return std::nullopt;
      open(batch_.sources[next_source_++]);
    }
    current_.position = started_++;
    if (painter_ && current_.document) current_.picture = name_picture();
    return current_;
  }

  void open(const OcrSource& source) {
    current_ = {.source = source.path.empty() ? "-" : detail::to_utf8(source.path),
                .error = source.error};
    if (!source.error.empty()) return;
    try {
      current_.document = source.path.empty() ? read_standard_input(batch_.image_options)
                                              : Document(source.path, batch_.image_options);
      expected_ += current_.document->page_count() - 1;
    } catch (const Error& error) {
      current_.error = error.what();
    } catch (const std::bad_alloc&) {
      current_.error = current_.source + ": out of memory";
    }
  }

  static fs::path identity(const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  }

  /// Only the very name that was typed replaces a file, and never an input or another page.
  fs::path name_picture() {
    fs::path stem = batch_.draw;
    if (names_one_picture(stem)) {
      stem.replace_extension();
    } else {
      stem /= current_.source == "-" ? "stdin" : detail::from_utf8(current_.source).stem();
    }
    if (current_.document->page_count() > 1) stem += concat("-page", current_.index + 1);
    for (int& copy = copies_[stem];;) {
      ++copy;
      fs::path name = stem;
      name += copy == 1 ? "" : concat('-', copy);
      name += names_one_picture(batch_.draw) ? batch_.draw.extension() : ".png";
      std::error_code absent;
      const bool may_replace = name == batch_.draw && !fs::equivalent(name, "/dev/stdin", absent);
      if ((may_replace || !fs::exists(name, absent)) && taken_.insert(identity(name)).second)
        return name;
    }
  }

  void process(Task& task) {
    try {
      const auto [image, damage] = task.document->salvage_page(task.index);
      task.page = reader_.read(image, batch_.read_options);
      task.error = task.page->damage = damage;
      if (painter_) {
        const std::lock_guard lock(painter_mutex_);
        const Image picture = painter_->draw(image, *task.page);
        const InterruptGuard guard;
        save_png(task.picture, picture);
      }
    } catch (const Error& error) {
      const bool is_named = std::string_view(error.what()).find(task.source) != std::string::npos;
      task.error = is_named ? error.what() : concat(task.source, ": ", error.what());
    } catch (const std::bad_alloc&) {
      task.error = task.source + ": out of memory";
    }
    task.document.reset();
  }

  void deliver(Task task) {
    // A closed pipe ends the process, which must not happen while a picture is half written.
    const std::scoped_lock lock(output_mutex_, painter_mutex_);
    finished_.emplace(task.position, std::move(task));
    for (; finished_.contains(printed_); ++printed_) {
      const Task next = std::move(finished_.extract(printed_).mapped());
      if (next.page) {
        writer_.write(*next.page, next.source, next.index + 1);
        ++totals_.pages;
        totals_.model_seconds += next.page->model_seconds;
      } else {
        writer_.write_error(next.source, next.error);
      }
      print(text_.str());
      text_.str("");
      if (next.error.empty()) continue;
      print_error(next.error);
      ++totals_.failures;
    }
    progress_.update(printed_ + finished_.size(), expected_);
  }

  const ocr::Reader& reader_;
  const OcrBatch& batch_;
  std::atomic<std::size_t> expected_;
  std::atomic<bool> aborted_ = false;

  std::mutex input_mutex_;
  std::size_t next_source_ = 0;
  std::size_t started_ = 0;
  Task current_;
  std::set<fs::path> taken_;
  /// The last number tried for each stem.
  std::map<fs::path, int> copies_;

  std::mutex painter_mutex_;
  std::optional<Painter> painter_;

  std::mutex output_mutex_;
  std::map<std::size_t, Task> finished_;
  std::size_t printed_ = 0;
  std::ostringstream text_;
  ocr::Writer writer_;
  ProgressBar progress_{"reading", "pages"};
  OcrTotals totals_;
  std::exception_ptr fatal_;
};

}  // namespace

OcrTotals run_ocr_batch(const ocr::Reader& reader, const OcrBatch& batch) {
  return Runner(reader, batch).run();
}

}  // namespace mortar::cli
