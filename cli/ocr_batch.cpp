#include "ocr_batch.hpp"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "file_identity.hpp"
#include "image/errors.hpp"
#include "ocr_draw.hpp"
#include "progress.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;
using detail::concat;

Document read_standard_input(const ImageOptions& options, const std::string& password) {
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
  return Document(bytes, options, password);
}

/// A page on its way from its file to the output.
struct Task {
  std::size_t position = 0;
  std::string source;
  std::optional<Document> document;
  /// Which of the batch's sources it is of, and whether it starts or ends that.
  std::size_t file = 0;
  bool is_first = true;
  bool is_last = true;
  int index = 0;
  fs::path picture;
  std::optional<ocr::Page> page;
  std::string error;
};

/// Runs an action, and returns what went wrong with the source, if anything.
template <class Action>
std::string error_of(const std::string& source, const Action& action) {
  try {
    action();
    return "";
  } catch (const Error& error) {
    const std::string message = error.what();
    const bool needs_password = dynamic_cast<const detail::PasswordNeeded*>(&error) != nullptr;
    const char* hint = needs_password ? "; give it with --password" : "";
    return concat(message.find(source) == message.npos ? source + ": " : "", message, hint);
  } catch (const fs::filesystem_error& error) {
    return concat(source, ": cannot write ", error.path1(), ": ", error.code().message());
  } catch (const std::bad_alloc&) {
    return source + ": out of memory";
  }
}

class Runner {
 public:
  Runner(const ocr::Reader& reader, const OcrBatch& batch)
      : reader_(reader), batch_(batch), expected_(batch.sources.size()) {
    if (!batch.is_file_by_file)
      output_.emplace(batch.output, batch.format, batch.sources.size() > 1);
    if (batch.draw.empty()) return;
    painter_.emplace();
    for (const OcrSource& source : batch.sources) taken_.insert(identity_of(source.path));
  }

  OcrTotals run() {
    const std::jthread watcher([this](const std::stop_token& done) { watch_for_interrupt(done); });
    progress_.update(0, expected_);
    {
      // While one page is decoded or sorted, another keeps the processors busy.
      std::vector<std::jthread> threads;
      for (int count = 1; count < batch_.pages_at_once; ++count)
        threads.emplace_back([this] { work(); });
      work();
    }
    if (fatal_) std::rethrow_exception(fatal_);
    const std::lock_guard lock(output_mutex_);
    if (output_) output_->finish(batch_.output);
    output_.reset();
    return totals_;
  }

 private:
  /// Ctrl-C ends the process at once, but between two writes, and with the output in order.
  void watch_for_interrupt(const std::stop_token& done) {
    // A shell ignores it for a background job on purpose.
    const auto handler = std::signal(SIGINT, SIG_IGN);
    if (handler == SIG_IGN) return;
    std::signal(SIGINT, handler);
    std::unique_lock output_lock(output_mutex_, std::defer_lock);
    std::unique_lock painter_lock(painter_mutex_, std::defer_lock);
    const InterruptGuard guard;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!guard.interrupted()) {
      if (done.stop_requested()) return;
      never.wait_for(lock, done, std::chrono::milliseconds(20), [] { return false; });
    }
    std::lock(output_lock, painter_lock);
    if (output_) error_of("", [&] { output_->abandon(); });
  }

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
    if (current_.is_last || refused_ == current_.file) {
      current_ = {};
      if (next_source_ == batch_.sources.size()) return std::nullopt;
      open(next_source_++);
    } else {
      current_.is_first = false;
    }
    if (current_.document) {
      current_.index = indices_.back();
      indices_.pop_back();
      current_.is_last = indices_.empty();
    }
    current_.position = started_++;
    if (painter_ && current_.document) current_.picture = name_picture();
    return current_;
  }

  void open(std::size_t file) {
    const OcrSource& source = batch_.sources[file];
    current_ = {.source = source.path.empty() ? "-" : detail::to_utf8(source.path),
                .file = file,
                .error = source.error};
    if (!source.error.empty()) return;
    current_.error = error_of(source.path.empty() ? "" : current_.source, [&] {
      const Document document = source.path.empty()
                                    ? read_standard_input(batch_.image_options, batch_.password)
                                    : Document(source.path, batch_.image_options, batch_.password);
      indices_ = batch_.pages.indices_in(current_.source, document.page_count());
      std::ranges::reverse(indices_);
      expected_ += indices_.size() - 1;
      current_.document = document;
    });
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
      const bool may_replace = name == batch_.draw && !detail::is_standard_input(name);
      if ((may_replace || !fs::exists(name, absent)) && taken_.insert(identity_of(name)).second)
        return name;
    }
  }

  void process(Task& task) {
    task.error = error_of(task.source, [&] {
      task.page = reader_.read_page(task.document.value(), task.index, batch_.read_options);
      if (!painter_) return;
      const Image image = task.document->salvage_page(task.index).image;
      const std::lock_guard lock(painter_mutex_);
      save_png(task.picture, painter_->draw(image, *task.page));
    });
    if (task.error.empty() && task.page) task.error = task.page->damage;
    // Only a PDF is made of the file itself.
    if (batch_.format.written) task.document.reset();
  }

  void report(const std::string& error) {
    if (error.empty()) return;
    print_error(error);
    ++totals_.failures;
  }

  void write(const Task& task) {
    if (refused_ == task.file) return;
    const fs::path& own_output = batch_.sources[task.file].output;
    if (task.is_first) {
      has_pages_ = has_errors_ = false;
      if (batch_.is_file_by_file) output_.emplace(own_output, batch_.format, false);
    }
    has_pages_ |= task.page.has_value();
    has_errors_ |= !task.error.empty();
    if (task.page) {
      ++totals_.pages;
      totals_.model_seconds += task.page->model_seconds;
    }
    const auto add = [&] {
      OcrOutput& output = output_.value();
      if (task.is_first) output.begin_file(task.source, task.document ? &*task.document : nullptr);
      output.add(task.page ? &*task.page : nullptr, task.source, task.index, task.error);
    };
    if (!batch_.is_file_by_file && batch_.format.written) {
      add();
      return report(task.error);
    }
    report(task.error);
    // Here a failure is of one file alone.
    const std::string error = error_of(task.source, [&] {
      if (!batch_.is_file_by_file) {
        if (task.page || !task.is_last || !task.is_first) add();
        return;
      }
      if (!has_pages_ && task.is_last) return;
      fs::create_directories(own_output.parent_path());
      add();
      if (task.is_last) finish_file(own_output);
    });
    if (!error.empty()) refused_ = task.file;
    if (batch_.is_file_by_file && (task.is_last || !error.empty())) output_.reset();
    report(error);
  }

  bool is_input(const fs::path& path) const {
    return std::ranges::any_of(batch_.sources, [&](const OcrSource& source) {
      return detail::is_same_file(source.path, path);
    });
  }

  /// What is left of a damaged file gets a name of its own, so that it never passes for the whole.
  void finish_file(const fs::path& whole) {
    fs::path partial = whole;
    partial.replace_extension(".partial" + batch_.format.extension);
    if (has_errors_ && is_input(partial)) return;
    output_.value().finish(has_errors_ ? partial : whole);
    if (has_errors_) return print_warning(concat("what could be read is in ", partial));
    if (fs::exists(partial) && !is_input(partial)) fs::remove(partial);
  }

  void deliver(Task task) {
    // A closed pipe ends the process, which must not happen while a picture is half written.
    const std::scoped_lock lock(output_mutex_, painter_mutex_);
    finished_.emplace(task.position, std::move(task));
    for (; finished_.contains(printed_); ++printed_) {
      write(finished_.extract(printed_).mapped());
    }
    progress_.update(printed_ + finished_.size(), expected_);
  }

  const ocr::Reader& reader_;
  const OcrBatch& batch_;
  std::atomic<std::size_t> expected_;
  std::atomic<bool> aborted_ = false;
  /// The last file whose results cannot be written, and so need not be read.
  std::atomic<std::size_t> refused_ = SIZE_MAX;

  std::mutex input_mutex_;
  std::size_t next_source_ = 0;
  std::size_t started_ = 0;
  Task current_;
  /// Its file's pages that are still to come, the next one last.
  std::vector<int> indices_;
  std::set<fs::path> taken_;
  /// The last number tried for each stem.
  std::map<fs::path, int> copies_;

  std::mutex painter_mutex_;
  std::optional<Painter> painter_;

  std::mutex output_mutex_;
  std::map<std::size_t, Task> finished_;
  std::size_t printed_ = 0;
  std::optional<OcrOutput> output_;
  /// Of the file whose pages are being written.
  bool has_pages_ = false;
  bool has_errors_ = false;
  ProgressBar progress_{"reading", "pages"};
  OcrTotals totals_;
  std::exception_ptr fatal_;
};

}  // namespace

OcrTotals run_ocr_batch(const ocr::Reader& reader, const OcrBatch& batch) {
  return Runner(reader, batch).run();
}

}  // namespace mortar::cli
