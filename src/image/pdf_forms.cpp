// PDFium unpacks a page's instructions whole, and a form's anew at each use, with no way to stop
// it. So a page is measured before PDFium sees it.

#include <map>
#include <set>

#include "image/pdf_objects.hpp"
#include "image/pdfium.hpp"

namespace mortar::detail {
namespace {

constexpr std::size_t content_limit = 128 << 20;

[[noreturn]] void refuse_size() {
  fail(ErrorCode::limit_exceeded, "the page's content unpacks to more than the limit of ",
       content_limit, " bytes");
}

std::string name_of(std::string_view token) try {
  // Only escapes need a parser.
  if (token.find('#') == token.npos) return std::string(token);
  return PdfObject::parse(std::string(token)).getName();
} catch (const std::exception&) {
  return "";
}

/// Calls `visit` with the name and the place of each `Do`. Parsing would take far longer.
template <class Visit>
void for_each_drawn(std::string_view text, const Visit& visit) {
  constexpr std::string_view blanks(" \t\r\n\f\0", 6);
  for (std::size_t at = 1; (at = text.find("Do", at)) != text.npos; at += 2) {
    const std::size_t from = at - std::min<std::size_t>(at, 200);
    const std::string_view before = text.substr(from, at - from);
    const std::size_t start = before.rfind('/');
    const std::size_t end = before.find_first_of(blanks, start);
    if (end != before.npos && before.find_first_not_of(blanks, end) == before.npos) {
      visit(name_of(before.substr(start, end - start)), at);
    }
  }
}

class Expansion {
 public:
  std::size_t size_of(PdfObject stream, const PdfObject& resources) try {
    if (!stream.isStream()) return 0;
    const QPDFObjGen id = stream.getObjGen();
    if (const auto known = sizes_.find(id); known != sizes_.end()) return known->second;
    std::optional<std::string> text = unpack(stream, content_limit - held_);
    if (!text) refuse_size();
    held_ += text->size();
    open_.insert(id);
    // A use costs memory even if the form is empty.
    std::size_t size = text->size() + 256;
    bool was_cut = false;
    for_each_drawn(*text, [&](const std::string& name, std::size_t at) {
      PdfObject form = entry(entry(resources, "/XObject"), name);
      if (!form.isFormXObject()) return;
      if (open_.contains(form.getObjGen()) || open_.size() > 60) {
        text->replace(at, 2, "n ");
        was_cut = true;
        return;
      }
      PdfObject own = entry(form, "/Resources");
      size += size_of(form, own.isNull() ? resources : own);
      if (size > content_limit) refuse_size();
    });
    if (was_cut) mended[id] = *text;
    open_.erase(id);
    return sizes_[id] = size;
  } catch (const QPDFExc&) {
    open_.erase(stream.getObjGen());
    return 0;  // Damage is found later.
  }

  /// The instructions of the forms that would draw themselves, without that.
  std::map<QPDFObjGen, std::string> mended;

 private:
  std::map<QPDFObjGen, std::size_t> sizes_;
  std::set<QPDFObjGen> open_;
  std::size_t held_ = 0;
};

std::string page_alone(const Pdf& pdf, const PdfPage& page, const Expansion& expansion) {
  const std::unique_ptr<QPDF> objects = read_objects(pdf);
  for (const auto& [id, text] : expansion.mended) {
    objects->getObject(id).replaceStreamData(text, PdfObject::newNull(), PdfObject::newNull());
  }
  QPDF copy;
  copy.setSuppressWarnings(true);
  copy.emptyPDF();
  QPDFPageDocumentHelper(copy).addPage(objects->getObjectByID(page.object, page.generation), false);
  QPDFWriter writer(copy);
  writer.setOutputMemory();
  writer.setStreamDataMode(qpdf_s_preserve);
  writer.write();
  const auto bytes = writer.getBufferSharedPointer();
  return {reinterpret_cast<const char*>(bytes->getBuffer()), bytes->getSize()};
}

}  // namespace

PdfiumPage page_for_pdfium(const Pdf& pdf, QPDF& objects, const PdfPage& page) {
  const PdfObject dictionary = objects.getObjectByID(page.object, page.generation);
  Expansion expansion;
  std::size_t size = 0;
  for (const PdfObject& stream : items_of(entry(dictionary, "/Contents"))) {
    size += expansion.size_of(stream, inherited_entry(dictionary, "/Resources"));
    if (size > content_limit) refuse_size();
  }
  if (expansion.mended.empty()) return {pdf.pdfium, page.number - 1, frame_of(dictionary)};
  auto source = std::make_shared<PdfSource>(page_alone(pdf, page, expansion));
  return {std::make_shared<PdfiumFile>(std::move(source), ""), 0, frame_of(dictionary)};
}

}  // namespace mortar::detail
