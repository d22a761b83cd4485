#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "image/pdf_streams.hpp"
#include "image/qpdf.hpp"
#include "support/text.hpp"

namespace mortar::detail {

using Rectangle = PdfObject::Rectangle;

inline double area_of(const Rectangle& box) {
  return std::max(box.urx - box.llx, 0.0) * std::max(box.ury - box.lly, 0.0);
}

/// Follows a page's instructions, to see what they use and where the pictures go.
class PdfWalk final : public PdfObject::ParserCallbacks {
 public:
  PdfWalk(QPDF& objects, const ImageOptions& options) : objects_(objects), options_(options) {}

  void follow(const std::vector<PdfObject>& streams, PdfObject resources) {
    std::string instructions;
    for (const PdfObject& stream : streams) {
      if (!check(stream, "its content")) continue;
      const std::optional<std::string> text = unpack(stream, allowance_);
      // Each costs something, so that empty forms cannot call each other without end.
      allowance_ -= text ? std::min(text->size() + 256, allowance_) : allowance_;
      instructions += text.value_or("") + '\n';
    }
    if (has_hole(instructions)) note("its content has a gap");
    draws_text |= allowance_ == 0;
    const std::vector<State> outer = std::exchange(states_, {states_.back()});
    if (!resources.isNull()) states_.back().resources = resources;
    operands_.clear();
    PdfObject joined = PdfObject::newStream(&objects_, instructions);
    objects_.getWarnings();  // This clears them.
    joined.parseAsContents(this);
    empty_out(joined);
    states_ = outer;
  }

  std::string damage;
  bool draws_text = false;
  bool has_jbig2 = false;
  /// Around all pictures.
  std::optional<Rectangle> pictures;
  /// Pixels in a unit, of the picture that has the most pixels.
  double density = 0;

 private:
  struct State {
    QPDFMatrix matrix;
    PdfObject resources = PdfObject::newNull();
    bool hides_text = false;
  };

  /// Zeros count as spaces, so a run of them can swallow instructions without an error.
  static bool has_hole(std::string_view text) {
    const std::size_t hole = text.find(std::string(16, '\0'));
    const bool may_be_pixels = text.rfind("ID", hole) != text.npos;
    return text.find_first_not_of(std::string_view("\0\n", 2), hole) != text.npos && !may_be_pixels;
  }

  /// PDFium passes over anything else without a word.
  static bool is_instruction(std::string_view name) {
    constexpr std::string_view all =
        " b B b* B* BDC BI BMC BT BX c cm CS cs d d0 d1 Do DP EI EMC ET EX f F f* G g gs h i ID j"
        " J K k l m M MP n q Q re RG rg ri s S SC sc SCN scn sh T* Tc Td TD Tf Tj TJ TL Tm Tr Ts Tw"
        " Tz v w W W* y ' \" ";
    return all.find(concat(' ', name, ' ')) != all.npos;
  }

  void note(const std::string& what) {
    if (damage.empty()) damage = what;
  }

  /// False if there is no stream to read.
  bool check(PdfObject stream, std::string_view role) {
    if (!stream.isStream()) {
      note(concat(role, " is missing"));
      return false;
    }
    if (!damage.empty() || !checked_.insert(stream.getObjGen()).second) return true;
    const std::string found = stream_damage(stream, options_, check_allowance_);
    if (!found.empty()) note(concat(role, " is faulty: ", found));
    return true;
  }

  using ParserCallbacks::handleObject;
  void handleObject(PdfObject object) override {
    if (object.isOperator()) {
      obey(object.getOperatorValue(), std::exchange(operands_, {}));
    } else if (operands_.size() <= 6) {
      operands_.push_back(object);
    }
  }
  void handleEOF() override {
    const auto is_cut = [](const QPDFExc& warning) {
      return warning.getMessageDetail().find("EOF") != std::string::npos;
    };
    if (std::ranges::any_of(objects_.getWarnings(), is_cut)) note("its content breaks off");
  }

  void obey(std::string_view name, std::vector<PdfObject> operands) {
    State& state = states_.back();
    const auto resource = [&](const char* kind) {
      return entry(entry(state.resources, kind), operands[0].isName() ? operands[0].getName() : "");
    };
    const bool is_text = name == "Tj" || name == "TJ" || name == "'" || name == "\"";
    if (name == "BX" || name == "EX") allows_unknown_ = name == "BX";
    if (!allows_unknown_ && !is_instruction(name)) note("its content has an unknown instruction");
    if (is_text && (operands.empty() || !(operands.back().isString() || operands.back().isArray())))
      note("its content has lost a text");
    if (name == "q") {
      states_.push_back(State(state));
    } else if (name == "Q") {
      if (states_.size() > 1) states_.pop_back();
    } else if (operands.empty()) {
      return;
    } else if (name == "cm") {
      transform(operands);
    } else if (name == "Tr") {
      state.hides_text = number_or(operands[0], 0) == 3;
    } else if (is_text) {
      draws_text |= !state.hides_text;
    } else if (name == "c") {
      draws_text |= ++curves_ > 200;  // Letters turned into outlines. A frame has only a few.
    } else if (name == "Tf") {
      check_font(resource("/Font"));
    } else if (name == "Do") {
      draw(resource("/XObject"));
    }
  }

  void transform(const std::vector<PdfObject>& matrix) {
    if (matrix.size() != 6) return;
    const auto at = [&](int index) { return number_or(matrix[index], 0); };
    states_.back().matrix.concat({at(0), at(1), at(2), at(3), at(4), at(5)});
  }

  void check_font(PdfObject font) {
    if (!font.isDictionary()) note("a font is missing");
    for (const PdfObject& inner : items_of(entry(font, "/DescendantFonts"))) font = inner;
    for (const char* key : {"/FontFile", "/FontFile2", "/FontFile3"}) {
      PdfObject file = entry(entry(font, "/FontDescriptor"), key);
      if (file.isStream()) check(file, "a font");
    }
  }

  void draw(PdfObject object) {
    if (!object.isFormXObject()) {
      if (check(object, "a picture")) place(object);
    } else if (depth_ < 16 && allowance_ > 0) {
      ++depth_;
      states_.push_back(State(states_.back()));
      transform(items_of(entry(object, "/Matrix")));
      follow({object}, entry(object, "/Resources"));
      states_.pop_back();
      --depth_;
    }
  }

  void place(const PdfObject& image) {
    for (PdfObject& filter : items_of(entry(image, "/Filter"))) {
      has_jbig2 |= filter.isNameAndEquals("/JBIG2Decode");
    }
    const QPDFMatrix& matrix = states_.back().matrix;
    const Rectangle box = matrix.transformRectangle({0, 0, 1, 1});
    if (!std::isnormal(area_of(box))) return;
    const Rectangle all = pictures.value_or(box);
    pictures.emplace(std::min(all.llx, box.llx), std::min(all.lly, box.lly),
                     std::max(all.urx, box.urx), std::max(all.ury, box.ury));
    const double width = number_or(entry(image, "/Width"), 0);
    const double height = number_or(entry(image, "/Height"), 0);
    if (width * height <= most_pixels_) return;
    most_pixels_ = width * height;
    density =
        std::max(width / std::hypot(matrix.a, matrix.b), height / std::hypot(matrix.c, matrix.d));
  }

  QPDF& objects_;
  const ImageOptions& options_;
  std::vector<State> states_{1};
  std::vector<PdfObject> operands_;
  std::set<QPDFObjGen> checked_;
  /// Bytes of instructions. A page with more is a drawing, and the rest of it is left to PDFium.
  std::size_t allowance_ = 4 << 20;
  std::size_t check_allowance_ = 512 << 20;
  int depth_ = 0;
  int curves_ = 0;
  bool allows_unknown_ = false;
  double most_pixels_ = 0;
};

}  // namespace mortar::detail
