#include "image/pdf_output.hpp"

#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "image/codecs.hpp"
#include "image/pdf_font.hpp"
#include "image/pdf_objects.hpp"
#include "image/pdf_picture.hpp"
#include "support/files.hpp"
#include "support/staged_file.hpp"

namespace mortar::detail {
namespace {

namespace fs = std::filesystem;

std::string real(double value) { return PdfObject::newReal(value, 6).unparse(); }

std::string operands(std::initializer_list<double> values) {
  std::string text;
  for (const double value : values) text += real(value) + ' ';
  return text;
}

PdfObject new_stream(QPDF& pdf, const std::string& entries, const std::string& data) {
  PdfObject stream = PdfObject::newStream(&pdf, data);
  stream.replaceDict(PdfObject::parse(&pdf, "<<" + entries + ">>"));
  return stream;
}

PdfObject deflated_stream(QPDF& pdf, const std::string& data, const std::string& entries = "") {
  uLongf size = compressBound(data.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, unsigned_data(data), data.size(),
                Z_BEST_COMPRESSION) != Z_OK) {
    throw std::bad_alloc();
  }
  return new_stream(pdf, "/Filter/FlateDecode" + entries, packed.substr(0, size));
}

PdfObject new_page(QPDF& pdf, double width, double height, const std::string& entries) {
  return pdf.makeIndirectObject(PdfObject::parse(
      &pdf, concat("<</Type/Page/MediaBox[", operands({0, 0, width, height}), ']', entries, ">>")));
}

/// It keeps the numbers of the pages after one that is lost.
PdfObject empty_page(QPDF& pdf) { return new_page(pdf, 612, 792, "/Resources<<>>"); }

PdfObject picture_page(QPDF& pdf, const PdfPicture& picture) {
  const auto image_of = [&](const PdfPicture::Stream& stream) {
    return new_stream(pdf, "/Type/XObject/Subtype/Image" + stream.entries, stream.data);
  };
  PdfObject image = image_of(picture.pixels);
  if (!picture.mask.data.empty()) image.getDict().replaceKey("/SMask", image_of(picture.mask));
  if (!picture.profile.data.empty()) {
    const PdfObject calibrated =
        PdfObject::newArray({PdfObject::newName("/ICCBased"),
                             new_stream(pdf, picture.profile.entries, picture.profile.data)});
    PdfObject space = entry(image, "/ColorSpace");
    if (space.isArray()) space.setArrayItem(1, calibrated);
    if (space.isName()) image.getDict().replaceKey("/ColorSpace", calibrated);
  }
  constexpr double turns[8][6] = {{1, 0, 0, 1, 0, 0},  {-1, 0, 0, 1, 1, 0},  {-1, 0, 0, -1, 1, 1},
                                  {1, 0, 0, -1, 0, 1}, {0, -1, -1, 0, 1, 1}, {0, -1, 1, 0, 0, 1},
                                  {0, 1, 1, 0, 0, 0},  {0, 1, -1, 0, 1, 0}};
  const auto& [a, b, c, d, e, f] =
      turns[picture.orientation >= 1 && picture.orientation <= 8 ? picture.orientation - 1 : 0];
  const double width = picture.width;
  const double height = picture.height;
  const std::string drawing =
      concat("q ", operands({a * width, b * height, c * width, d * height, e * width, f * height}),
             "cm/Scan Do Q\n");
  return new_page(pdf, width, height,
                  concat("/Resources<</XObject<</Scan ", image.unparse(), ">>>>/Contents ",
                         new_stream(pdf, "", drawing).unparse()));
}

/// From a grid of this size over what the viewer shows, to the page's coordinates.
std::string grid_matrix(const PdfFrame& frame, double columns, double rows) {
  const double x = frame.width() / columns;
  const double y = frame.height() / rows;
  switch (frame.quarters) {
    case 0: return operands({x, 0, 0, -y, frame.left, frame.top});
    case 1: return operands({0, x, y, 0, frame.left, frame.bottom});
    case 2: return operands({-x, 0, 0, y, frame.right, frame.bottom});
    default: return operands({0, -x, -y, 0, frame.right, frame.top});
  }
}

/// Places are whole numbers on a grid, `scale` to a pixel, since those take the least room.
std::string line_instructions(const HiddenLine& line, double scale, HiddenFont& font) {
  const long size = std::max(std::lround(line.size * scale), 1L);
  const double start_x = std::round(line.words[0].x * scale);
  const double start_y = std::round(line.words[0].y * scale);
  std::string text =
      concat(' ', size, " Tf ",
             operands({line.along_x, line.along_y, line.along_y, -line.along_x, start_x, start_y}),
             "Tm\n");
  long along = 0;
  long up = 0;
  for (const HiddenLine::Word& word : line.words) {
    const double x = word.x * scale - start_x;
    const double y = word.y * scale - start_y;
    const long step = std::lround(x * line.along_x + y * line.along_y) - along;
    const long rise = std::lround(x * line.along_y - y * line.along_x) - up;
    along += step;
    up += rise;
    const double natural = HiddenFont::width / 1000.0 * size * word.text.size();
    text += concat(step, ' ', rise, " Td ",
                   std::max(std::lround(100 * word.width * scale / natural), 1L), " Tz",
                   font.encode(word.space_follows ? word.text + U' ' : word.text), "Tj\n");
  }
  return text;
}

bool is_signed(QPDF& pdf) {
  for (auto& field : QPDFAcroFormDocumentHelper(pdf).getFormFields()) {
    if (field.getFieldType() == "/Sig" && field.getValue().isDictionary()) return true;
  }
  return false;
}

/// Null if the file as it was before its repair does not lead to the same pages.
std::unique_ptr<QPDF> own_objects(const Pdf& pdf) try {
  Pdf own{.source = pdf.source, .password = pdf.password};
  if (pdf.size_before_repair != 0) {
    own.source = std::make_shared<PdfSource>(pdf.source->part(0, pdf.size_before_repair));
  }
  std::unique_ptr<QPDF> objects = read_objects(own);
  if (pdf.size_before_repair == 0) return objects;
  const auto is_same = [](const PdfObject& found, const PdfPage& page) {
    return found.getObjectID() == page.object;
  };
  if (!std::ranges::equal(objects->getAllPages(), pdf.pages, is_same)) return nullptr;
  entry(objects->getRoot(), "/Pages")
      .replaceKey("/Count", PdfObject::newInteger(std::ssize(pdf.pages)));
  return objects;
} catch (const std::runtime_error&) {
  return nullptr;
}

}  // namespace

struct PdfOutput::State {
  QPDF& objects() {
    if (pdf) return *pdf;
    pdf = std::make_unique<QPDF>();
    pdf->setSuppressWarnings(true);
    pdf->emptyPDF();
    return *pdf;
  }

  void add_page(const PdfObject& page) {
    QPDFPageDocumentHelper(objects()).addPage(page, false);
    pages.push_back(objects().getAllPages().back());
  }

  /// Returns whether the output has all that the file has.
  bool append_pdf(const DocumentAccess::State& document) {
    std::unique_ptr<QPDF> source = own_objects(document.pdf);
    const bool is_whole = source != nullptr;
    if (!is_whole) source = read_objects(document.pdf);
    if (is_signed(*source)) {
      fail(ErrorCode::unsupported, document.name,
           " is signed, and adding text to it would break the signature");
    }
    if (!pdf && is_whole) {
      pdf = std::move(source);
      pages = pdf->getAllPages();
      return true;
    }
    if (!document.pdf.password.empty() && source->isEncrypted()) {
      fail(ErrorCode::unsupported, document.name,
           " would lose its encryption after other files; give it a PDF of its own");
    }
    QPDF& kept = *sources.emplace_back(std::move(source));
    const std::vector<PdfObject> found = kept.getAllPages();
    QPDFAcroFormDocumentHelper own_fields(kept);
    QPDFAcroFormDocumentHelper fields(objects());
    for (const PdfPage& page : document.pdf.pages) {
      const bool is_left = page.number > 0 && page.number <= std::ssize(found);
      add_page(is_left ? found[page.number - 1] : empty_page(objects()));
      if (is_left) fields.fixCopiedAnnotations(pages.back(), found[page.number - 1], own_fields);
    }
    version = std::max(version, kept.getPDFVersion());
    return false;
  }

  void append_pictures(const DocumentAccess::State& document) {
    version = std::max<std::string>(version, "1.5");
    for (int index = 0; index < document.page_count; ++index) {
      try {
        add_page(picture_page(objects(), picture_of(document, index)));
      } catch (const Error&) {
        if (document.page_count == 1) throw;
        add_page(empty_page(objects()));
      }
    }
  }

  /// Returns its name there. Resources that pages share stay shared.
  std::string add_font_to(PdfObject page) {
    if (!font_object.isInitialized())
      font_object = pdf->makeIndirectObject(PdfObject::newDictionary());
    PdfObject resources = inherited_entry(page, "/Resources");
    if (!resources.isDictionary()) {
      resources = page.replaceKeyAndGetNew("/Resources", PdfObject::newDictionary());
    }
    PdfObject fonts = resources.getKey("/Font");
    if (!fonts.isDictionary())
      fonts = resources.replaceKeyAndGetNew("/Font", PdfObject::newDictionary());
    std::string name = "/Ocr";
    while (fonts.hasKey(name) && fonts.getKey(name).getObjGen() != font_object.getObjGen())
      name += '_';
    fonts.replaceKey(name, font_object);
    return name;
  }

  void describe_font() {
    const std::string file = HiddenFont::true_type_file();
    const auto indirect = [&](const std::string& text) {
      return pdf->makeIndirectObject(PdfObject::parse(pdf.get(), text)).unparse();
    };
    const std::string descriptor = indirect(
        concat("<</Type/FontDescriptor/FontName/MortarInvisible/Flags 5/ItalicAngle 0/StemV "
               "80/FontBBox[0 ",
               HiddenFont::descent, ' ', HiddenFont::width, ' ', HiddenFont::ascent, "]/Ascent ",
               HiddenFont::ascent, "/CapHeight ", HiddenFont::ascent, "/Descent ",
               HiddenFont::descent, "/FontFile2 ",
               deflated_stream(*pdf, file, concat("/Length1 ", file.size())).unparse(), ">>"));
    const std::string shapes = indirect(concat(
        "<</Type/Font/Subtype/CIDFontType2/BaseFont/MortarInvisible/CIDSystemInfo<</Registry(Adobe)"
        "/Ordering(Identity)/Supplement 0>>/DW ",
        HiddenFont::width, "/FontDescriptor ", descriptor, "/CIDToGIDMap ",
        deflated_stream(*pdf, font.glyph_map()).unparse(), ">>"));
    const std::string whole = concat(
        "<</Type/Font/Subtype/Type0/BaseFont/MortarInvisible/Encoding/Identity-H/DescendantFonts[",
        shapes, "]/ToUnicode ", deflated_stream(*pdf, font.unicode_map()).unparse(), ">>");
    pdf->replaceObject(font_object.getObjGen(), PdfObject::parse(pdf.get(), whole));
  }

  /// The files that pages were copied from, whose streams are read when the result is written.
  std::vector<std::unique_ptr<QPDF>> sources;
  std::unique_ptr<QPDF> pdf;
  std::string version = "1.3";
  /// Those of the document that was appended last.
  std::vector<PdfObject> pages;
  HiddenFont font;
  PdfObject font_object;
  std::vector<fs::path> inputs;
  bool holds_all_of_input = false;
};

PdfOutput::PdfOutput() : state_(std::make_unique<State>()) {}
PdfOutput::~PdfOutput() = default;

void PdfOutput::append(const Document& document) {
  const auto& source = DocumentAccess::state(document);
  State& state = *state_;
  state.inputs.push_back(source.path);
  state.pages.clear();
  state.holds_all_of_input = false;
  with_qpdf_errors([&] {
    if (source.kind != FileKind::pdf) return state.append_pictures(source);
    state.holds_all_of_input =
        state.append_pdf(source) && state.inputs.size() == 1 &&
        std::ranges::all_of(source.pdf.pages, &std::string::empty, &PdfPage::damage);
  });
}

void PdfOutput::add_text(int index, int width, int height, const std::vector<HiddenLine>& lines) {
  State& state = *state_;
  if (lines.empty()) return;
  if (index >= std::ssize(state.pages))
    fail(ErrorCode::invalid_data, "damaged PDF: the page is lost");
  with_qpdf_errors([&] {
    PdfObject page = state.pages[index];
    const std::string font = state.add_font_to(page);
    const double scale = 40 / std::clamp<double>(lines[lines.size() / 2].size, 4, 40);
    std::string text =
        concat("q ", grid_matrix(frame_of(page), width * scale, height * scale), "cm BT 3 Tr\n");
    for (const HiddenLine& line : lines) text += font + line_instructions(line, scale, state.font);
    // It goes first, where no state that the page's own content leaves behind can move it.
    std::vector<PdfObject> contents = items_of(entry(page, "/Contents"));
    contents.insert(contents.begin(), deflated_stream(*state.pdf, text + "ET Q\n"));
    page.replaceKey("/Contents", PdfObject::newArray(contents));
  });
}

void PdfOutput::write(std::ostream& stream) {
  State& state = *state_;
  with_qpdf_errors([&] {
    if (state.objects().getAllPages().empty())
      fail(ErrorCode::invalid_data, "there is no page to write");
    if (state.font_object.isInitialized()) state.describe_font();
    Pl_OStream sink("PDF", stream);
    QPDFWriter writer(*state.pdf);
    writer.setOutputPipeline(&sink);
    writer.setStreamDataMode(qpdf_s_preserve);
    writer.setNewlineBeforeEndstream(true);  // as PDF/A asks
    writer.setMinimumPDFVersion(state.version);
    writer.write();
  });
}

void PdfOutput::save(const fs::path& path) {
  for (const fs::path& input : state_->inputs) {
    if (state_->holds_all_of_input || !is_same_file(input, path)) continue;
    fail(ErrorCode::invalid_argument, "cannot write ", path,
         ": it is an input, and only a single PDF that is whole can be replaced");
  }
  StagedFile file(path);
  write(file.stream());
  file.commit(path);
}

}  // namespace mortar::detail
