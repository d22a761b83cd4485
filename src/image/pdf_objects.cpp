#include "image/pdf_objects.hpp"

#include <algorithm>
#include <set>
#include <sstream>
#include <stdexcept>

#include "image/codecs.hpp"
#include "image/errors.hpp"
#include "image/pdf_streams.hpp"
#include "image/pdfium.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

class BoundedText final : public Pipeline {
 public:
  explicit BoundedText(std::size_t limit) : Pipeline("text", nullptr), limit_(limit) {}

  void write(const unsigned char* data, std::size_t size) override {
    if (text && size > limit_ - text->size()) text.reset();
    if (!text) throw std::runtime_error("the stream is too long");
    text->append(reinterpret_cast<const char*>(data), size);
  }
  void finish() override {}

  std::optional<std::string> text = "";

 private:
  std::size_t limit_;
};

class SourceReader final : public InputSource {
 public:
  explicit SourceReader(std::shared_ptr<const PdfSource> source) : source_(std::move(source)) {}

  const std::string& getName() const override { return name_; }
  qpdf_offset_t tell() override { return position_; }
  void rewind() override { position_ = 0; }
  void unreadCh(char /*letter*/) override { position_ -= position_ > 0 ? 1 : 0; }

  void seek(qpdf_offset_t offset, int origin) override {
    const auto size = static_cast<qpdf_offset_t>(source_->size());
    const qpdf_offset_t base = origin == SEEK_END ? size : origin == SEEK_CUR ? position_ : 0;
    if (offset < -base) throw std::runtime_error("an offset lies before the start of the file");
    position_ = base + std::min(offset, size);
  }

  std::size_t read(char* to, std::size_t count) override {
    last_offset = position_;
    std::size_t done = 0;
    if (count > buffer_size) {
      done = source_->copy(to, count, position_);
    } else {
      if (position_ < buffered_from_ || position_ + count > buffered_from_ + buffer_.size()) {
        buffered_from_ = position_;
        buffer_ = source_->part(position_, buffer_size);
      }
      done = buffer_.copy(to, count, position_ - buffered_from_);
    }
    position_ += static_cast<qpdf_offset_t>(done);
    return done;
  }

  qpdf_offset_t findAndSkipNextEOL() override {
    const auto skip = [&](bool line_ends) {
      for (char letter = 0; read(&letter, 1) == 1;) {
        if ((letter == '\r' || letter == '\n') != line_ends) return unreadCh(letter);
      }
    };
    skip(false);
    const qpdf_offset_t end = position_;
    skip(true);
    return end;
  }

 private:
  static constexpr std::size_t buffer_size = 4096;

  std::shared_ptr<const PdfSource> source_;
  std::string name_ = "PDF";
  qpdf_offset_t position_ = 0;
  std::string buffer_;
  qpdf_offset_t buffered_from_ = 0;
};

bool was_reindexed(QPDF& objects) {
  return std::ranges::any_of(objects.getWarnings(), [](const QPDFExc& warning) {
    return warning.getMessageDetail().find("reconstruct") != std::string::npos;
  });
}

/// Nothing if the file needs repair.
std::vector<PdfPage> list_sound_pages(const Pdf& pdf) try {
  const std::unique_ptr<QPDF> objects = read_objects(pdf);
  const PdfObject root = entry(objects->getRoot(), "/Pages");
  std::vector<PdfPage> pages;
  for (PdfObject& page : pages_under(root)) {
    if (page.isNull()) return {};
    pages.push_back(describe_page(page, pdf.source->part(page.getParsedOffset(), 4096)));
    pages.back().number = static_cast<int>(pages.size());
  }
  // Repair cannot decrypt, and PDFium may yet find its way.
  if (objects->isEncrypted()) return pages;
  const bool miscounted = number_or(entry(root, "/Count"), 0) != static_cast<double>(pages.size());
  if (miscounted || was_reindexed(*objects)) return {};
  return pages;
} catch (const QPDFExc& error) {
  if (error.getErrorCode() != qpdf_e_password) return {};
  if (pdf.password.empty()) throw PasswordNeeded("the PDF needs a password");
  fail(ErrorCode::invalid_argument, "the PDF's password is wrong");
}

}  // namespace

std::unique_ptr<QPDF> read_objects(const Pdf& pdf) {
  auto objects = std::make_unique<QPDF>();
  objects->setSuppressWarnings(true);
  objects->processInputSource(std::make_shared<SourceReader>(pdf.source), pdf.password.c_str());
  return objects;
}

std::unique_ptr<QPDF> read_objects(std::string_view bytes) {
  auto objects = std::make_unique<QPDF>();
  objects->setSuppressWarnings(true);
  objects->processMemoryFile("PDF", bytes.data(), bytes.size());
  return objects;
}

PdfObject entry(PdfObject object, const std::string& key) {
  if (object.isStream()) object = object.getDict();
  return object.isDictionary() ? object.getKey(key) : PdfObject::newNull();
}

PdfObject inherited_entry(PdfObject page, const std::string& key) {
  for (int depth = 0; depth < 100 && !page.isNull() && entry(page, key).isNull(); ++depth) {
    page = entry(page, "/Parent");
  }
  return entry(page, key);
}

std::vector<PdfObject> items_of(PdfObject object) {
  if (object.isArray()) return object.getArrayAsVector();
  return std::vector<PdfObject>(object.isNull() ? 0 : 1, object);
}

double number_or(PdfObject object, double absent) {
  if (object.isInteger()) return static_cast<double>(object.getIntValue());
  if (!object.isReal()) return absent;
  // qpdf's own conversion follows the program's locale.
  std::istringstream text(object.getRealValue());
  text.imbue(std::locale::classic());
  double value = 0;
  return text >> value ? value : absent;
}

std::optional<std::string> unpack(PdfObject stream, std::size_t limit) {
  BoundedText sink(limit);
  try {
    stream.pipeStreamData(&sink, nullptr, 0, qpdf_dl_specialized, true);
  } catch (const std::runtime_error&) {  // qpdf catches these only for data that is in the file
    if (sink.text) throw;
  }
  return std::move(sink.text);
}

void empty_out(PdfObject stream) {
  stream.replaceStreamData("", PdfObject::newNull(), PdfObject::newNull());
}

std::vector<PdfObject> pages_under(const PdfObject& root) {
  std::vector<PdfObject> pages;
  std::vector<PdfObject> waiting{root};
  std::set<QPDFObjGen> entered;
  while (!waiting.empty()) {
    PdfObject node = waiting.back();
    waiting.pop_back();
    PdfObject kids = entry(node, "/Kids");
    if (kids.isArray() && entered.insert(node.getObjGen()).second) {
      const std::vector<PdfObject> items = kids.getArrayAsVector();
      waiting.insert(waiting.end(), items.rbegin(), items.rend());
      // So that nodes which share one long array cannot fill the memory.
      check_page_count(std::ssize(waiting));
      continue;
    }
    const bool is_page = node.isIndirect() && node.isDictionary() && kids.isNull() &&
                         (node.isDictionaryOfType("/Page") || node.hasKey("/Contents"));
    pages.push_back(is_page ? node : PdfObject::newNull());
    check_page_count(std::ssize(pages));
  }
  return pages;
}

PdfPage describe_page(const PdfObject& page, std::string_view text) {
  PdfPage described{.object = page.getObjectID(), .generation = page.getGeneration()};
  // Zeros count as spaces, so a run of them can take whole entries away without an error.
  text = text.substr(0, text.find("endobj"));
  if (text.starts_with("<<") && text.find(std::string(8, '\0')) != text.npos) {
    described.damage = "the page's description has a gap";
  }
  return described;
}

Pdf open_pdf(std::shared_ptr<const PdfSource> source, const std::string& password) {
  Pdf pdf{.source = std::move(source), .password = password};
  with_qpdf_errors([&] {
    check_packed_structure(*pdf.source);
    try {
      pdf.pages = list_sound_pages(pdf);
    } catch (const Error& wrong) {
      if (wrong.code() != ErrorCode::invalid_argument) throw;
      // One password is given for many files, and this one may open without any.
      pdf.password.clear();
      try {
        pdf.pages = list_sound_pages(pdf);
      } catch (const Error&) {
        throw wrong;
      }
    }
    if (pdf.pages.empty()) pdf = repair_pdf(pdf.source->part(0, pdf.source->size()));
  });
  pdf.spare = std::make_shared<SpareObjects>();
  pdf.pdfium = std::make_shared<PdfiumFile>(pdf.source, pdf.password);
  return pdf;
}

}  // namespace mortar::detail
