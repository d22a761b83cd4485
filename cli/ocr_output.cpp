#include "ocr_output.hpp"

#include <utility>

#include "ocr/xml_comment.hpp"
#include "support/files.hpp"
#include "terminal.hpp"

namespace mortar::cli {

const std::vector<OcrFormat>& ocr_formats() {
  using enum ocr::Format;
  static const std::vector<OcrFormat> formats{
      {"text", ".txt", text},       {"jsonl", ".jsonl", jsonl},    {"tsv", ".tsv", tsv},
      {"hocr", ".hocr", hocr},      {"markdown", ".md", markdown}, {"alto", ".xml", alto},
      {"pdf", ".pdf", std::nullopt}};
  return formats;
}

OcrOutput::OcrOutput(std::filesystem::path path, const OcrFormat& format, bool names_files)
    : path_(std::move(path)),
      format_(format.written),
      names_files_(names_files &&
                   (format_ == ocr::Format::text || format_ == ocr::Format::markdown)) {
  if (format_) writer_.emplace(text_, *format_);
}

void OcrOutput::begin_file(const std::string& source, const Document* document) {
  if (!format_ && document != nullptr) {
    if (pdf_) return pdf_->append(*document);
    pdf_.emplace(*document);
  }
  if (!names_files_) return;
  if (format_ == ocr::Format::text && std::exchange(has_page_, false)) text_ << "\f\n";
  note(source);
}

void OcrOutput::add(const ocr::Page* page, const std::string& source, int index,
                    const std::string& error) {
  if (!format_) {
    if (page != nullptr) pdf_.value().add_text(index, *page);
    return;
  }
  if (format_ == ocr::Format::text) {
    // A page that is lost keeps its place, so that the form feeds count the pages.
    if (std::exchange(has_page_, true)) text_ << "\f\n";
    if (page != nullptr) text_ << page->text();
  } else if (page != nullptr) {
    writer_.value().write(*page, source, index + 1);
  } else {
    writer_.value().write_error(source, error);
  }
  if (names_files_ && !error.empty()) note("error: " + error);
  pass_on();
}

void OcrOutput::note(const std::string& text) {
  if (format_ == ocr::Format::text) {
    text_ << "==> " << printable(text) << " <==\n";
  } else {
    text_ << (std::exchange(has_page_, true) ? "\n" : "") << ocr::xml_comment(printable(text));
  }
}

void OcrOutput::pass_on() {
  if (path_.empty()) {
    print(text_.view());
  } else {
    // Most results are small, and so leave no temporary file even if the process is killed.
    if (text_.view().size() < (1 << 20)) return;
    if (!file_) file_.emplace(path_);
    file_->stream() << text_.view();
    file_->check();
  }
  text_.str("");
}

void OcrOutput::finish(const std::filesystem::path& path) {
  if (writer_) writer_->finish();
  if (pdf_ && !path.empty()) return pdf_->save(path);
  if (pdf_) pdf_->write(text_);
  if (path.empty()) return print(text_.view());
  if (!format_) return;
  if (!file_) return detail::write_file(path, {text_.view()});
  file_->stream() << text_.view();
  file_->commit(path);
}

void OcrOutput::abandon() {
  file_.reset();
  if (path_.empty() && writer_) finish({});
}

}  // namespace mortar::cli
