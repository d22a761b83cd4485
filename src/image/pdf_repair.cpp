// Repair only appends to the file, so the damage within a page stays there to be found.
#include "image/pdf_objects.hpp"

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>
#include <sstream>

#include "image/codecs.hpp"
#include "image/pdf_index.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

/// In the order of the file.
std::vector<PdfObject> objects_left(QPDF& objects, const PdfIndex& index) {
  std::vector<PdfObject> left;
  for (const PdfIndex::Place& place : index.places()) {
    left.push_back(objects.getObjectByID(place.number, place.generation));
  }
  return left;
}

/// Gives each object that is packed in a stream a place of its own, unless it has a newer one.
void spread_out(const PdfObject& stream, std::string_view content, PdfIndex& index) {
  const std::size_t age = index.offset_of(stream.getObjectID());
  const double first = std::clamp<double>(number_or(entry(stream, "/First"), 0), 0, content.size());
  std::istringstream list{std::string(content.substr(0, static_cast<std::size_t>(first)))};
  list.imbue(std::locale::classic());
  content.remove_prefix(static_cast<std::size_t>(first));
  int number = 0;
  std::size_t start = 0;
  for (list >> number >> start; number != 0;) {
    int next = 0;
    std::size_t end = content.size();
    list >> next >> end;
    if (start > end || end > content.size()) return;
    if (index.offset_of(number) < age) index.define(number, 0, content.substr(start, end - start));
    number = next;
    start = end;
  }
}

/// The length that a cut stream declares is wrong, or is in an object that is lost.
void correct_length(PdfObject stream, PdfIndex& index) {
  const auto data = stream.getRawStreamData();
  PdfObject dictionary = stream.getDict().shallowCopy();
  dictionary.replaceKey("/Length", PdfObject::newInteger(data->getSize()));
  const std::string_view bytes(reinterpret_cast<const char*>(data->getBuffer()), data->getSize());
  index.define(stream.getObjectID(), stream.getGeneration(),
               concat(dictionary.unparse(), "\nstream\n", bytes, "\nendstream"));
}

void restore_streams(std::string_view bytes, bool is_cut, PdfIndex& index) {
  const std::unique_ptr<QPDF> objects = read_objects(bytes);
  std::vector<PdfObject> streams = objects_left(*objects, index);
  std::erase_if(streams, [](PdfObject& object) { return !object.isStream(); });
  std::ranges::reverse(streams);
  std::size_t allowance = 256 << 20;
  for (PdfObject& stream : streams) {
    if (!stream.isStreamOfType("/ObjStm")) continue;
    const std::optional<std::string> content = unpack(stream, allowance);
    if (!content) break;
    allowance -= content->size();
    spread_out(stream, *content, index);
  }
  if (is_cut && !streams.empty()) correct_length(streams.front(), index);
}

/// The pages that the tree does not lead to, and then the scans that no page shows.
std::deque<PdfObject> strays(std::vector<PdfObject>& left, std::vector<PdfObject>& listed) {
  std::set<QPDFObjGen> used;
  for (PdfObject& page : listed) used.insert(page.getObjGen());
  std::deque<PdfObject> found;
  for (PdfObject& object : left) {
    for (const char* key : {"/SMask", "/Mask", "/Thumb"})
      used.insert(entry(object, key).getObjGen());
    if (!object.isDictionaryOfType("/Page")) continue;
    if (!used.contains(object.getObjGen())) found.push_back(object);
    if (!entry(inherited_entry(object, "/Resources"), "/XObject").isDictionary()) continue;
    QPDFPageObjectHelper(object).forEachImage(
        true,
        [&](PdfObject& image, PdfObject&, const std::string&) { used.insert(image.getObjGen()); });
  }
  for (PdfObject& object : left) {
    if (object.isImage(false) && !used.contains(object.getObjGen())) found.push_back(object);
  }
  return found;
}

/// A page of its own, on which the default resolution gives the scan its own pixels.
std::string page_showing(PdfObject image, PdfIndex& index) {
  const auto side = [&](const char* key) {
    return PdfObject::newReal(number_or(entry(image, key), 1) * 72 / ImageOptions().pdf_dpi)
        .unparse();
  };
  const std::string drawing = concat(side("/Width"), " 0 0 ", side("/Height"), " 0 0 cm/Scan Do");
  const int contents =
      index.add(concat("<</Length ", drawing.size(), ">>\nstream\n", drawing, "\nendstream"));
  return concat("<</Type/Page/MediaBox[0 0 ", side("/Width"), ' ', side("/Height"), "]/Contents ",
                contents, " 0 R/Resources<</XObject<</Scan ", image.unparse(), ">>>>>>");
}

/// A page may inherit from the nodes that led to it, so this one stands in for the old.
std::string node_above(PdfObject page) {
  std::string node = concat("<</Type/Pages/Count 1/Kids[", page.unparse(), ']');
  for (const char* key : {"/MediaBox", "/CropBox", "/Rotate", "/Resources"}) {
    node += concat(key, ' ', inherited_entry(entry(page, "/Parent"), key).unparse());
  }
  return node + ">>";
}

/// The pages in order: each a page, a scan whose page is lost, or null if nothing is left of it.
std::vector<PdfObject> gather_pages(std::vector<PdfObject>& left, const PdfObject& root) {
  std::vector<PdfObject> pages = pages_under(root);
  const auto is_lost = [](PdfObject& page) { return page.isNull(); };
  if (std::ranges::none_of(pages, is_lost)) return pages;

  std::deque<PdfObject> spare = strays(left, pages);
  // A lost node may have held many pages, and without a tree there are as many as are found.
  const double count = number_or(entry(root, "/Count"), static_cast<double>(spare.size()));
  const double missing =
      std::clamp<double>(count - static_cast<double>(pages.size()), 0, spare.size() + 1);
  pages.insert(std::ranges::find_if(pages, is_lost), static_cast<std::size_t>(missing),
               PdfObject::newNull());
  check_page_count(std::ssize(pages));
  for (PdfObject& page : pages) {
    if (!page.isNull() || spare.empty()) continue;
    page = spare.front();
    spare.pop_front();
  }
  return pages;
}

/// A page that has lost its content gives way to its picture, if it has exactly one.
PdfObject page_or_its_scan(const PdfObject& page) {
  PdfObject contents = entry(page, "/Contents");
  PdfObject pictures = entry(inherited_entry(page, "/Resources"), "/XObject");
  if (!contents.isNull() || !contents.isIndirect() || !pictures.isDictionary()) return page;
  std::map<std::string, PdfObject> named = pictures.getDictAsMap();
  std::erase_if(named, [](auto& item) { return !PdfObject(item.second).isImage(false); });
  return named.size() == 1 ? named.begin()->second : page;
}

/// Returns a node for each page that is not lost.
std::vector<int> list_pages(std::string_view bytes, Pdf& pdf, PdfIndex& index) {
  const std::unique_ptr<QPDF> objects = read_objects(bytes);
  std::vector<PdfObject> left = objects_left(*objects, index);
  PdfObject root = PdfObject::newNull();
  for (PdfObject& object : left) {
    if (object.isDictionaryOfType("/Pages") && !object.hasKey("/Parent")) root = object;
  }
  for (PdfObject& object : left) {
    if (object.isDictionaryOfType("/Catalog") && object.hasKey("/Pages"))
      root = object.getKey("/Pages");
  }
  std::vector<int> nodes;
  for (PdfObject& found : gather_pages(left, root)) {
    found = page_or_its_scan(found);
    PdfPage page;
    if (found.isStream()) {
      page = {.object = index.add(page_showing(found, index)),
              .damage = "only a picture is left of the page"};
      nodes.push_back(page.object);
    } else if (!found.isNull()) {
      const std::size_t offset = std::min<std::size_t>(found.getParsedOffset(), bytes.size());
      page = describe_page(found, bytes.substr(offset, 4096));
      nodes.push_back(index.add(node_above(found)));
    }
    if (page.object != 0) page.number = static_cast<int>(nodes.size());
    pdf.pages.push_back(page);
  }
  if (root.isNull()) pdf.pages.back().damage = "its list of pages is lost, so some may be missing";
  return nodes;
}

}  // namespace

Pdf repair_pdf(std::string bytes) {
  bytes.erase(0, bytes.find("%PDF-"));
  const std::size_t end = bytes.rfind("%%EOF");
  const bool is_cut = end == std::string::npos || bytes.find(" obj", end) != std::string::npos;
  Pdf pdf{.size_before_repair = bytes.size()};
  PdfIndex index(bytes);
  index.append_to(bytes, {});
  restore_streams(bytes, is_cut, index);
  index.append_to(bytes, {});
  const std::vector<int> nodes = list_pages(bytes, pdf, index);
  if (nodes.empty()) fail(ErrorCode::invalid_data, "damaged PDF: no page is left of it");
  index.append_to(bytes, nodes);
  pdf.source = std::make_shared<PdfSource>(std::move(bytes));
  if (is_cut) pdf.pages.back().damage = cut_short;
  return pdf;
}

}  // namespace mortar::detail
