#include "ocr/xml.hpp"

#include <algorithm>

#include "ocr/geometry.hpp"
#include "ocr/unicode.hpp"
#include "ocr/xml_comment.hpp"
#include "support/text.hpp"

namespace mortar::ocr {
namespace {

using detail::concat;

std::string escaped(std::string_view text) {
  std::string result;
  for (const char32_t code : decode_utf8(text)) {
    switch (code) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      default:
        append_utf8(result, code < 0x20 || code == 0xFFFE || code == 0xFFFF ? U'\uFFFD' : code);
    }
  }
  return result;
}

/// Calls `visit` with each word, and whether a space comes before it.
template <class Visit>
void for_each_word(const Line& line, const Visit& visit) {
  std::string_view rest = line.text;
  for (const Word& word : line.words) {
    const bool follows_space = rest.starts_with(' ');
    rest.remove_prefix(std::min(rest.size(), (follows_space ? 1 : 0) + word.text.size()));
    visit(word, follows_space);
  }
}

/// Anticlockwise, as both formats count it.
int angle_of(const Line& line, const Page& page) {
  const int quarters = quarters_of(line.box);
  const bool is_column = page.vertical && quarters == (page.angle / 90 + 1) % 4;
  return (360 - (is_column ? page.angle : quarters * 90)) % 360;
}

std::string hocr_line(const Line& line, const Page& page, const std::string& id) {
  std::string html = concat("<span class=\"ocr_line\" id=\"line_", id, "\" title=\"bbox ",
                            detail::join(edges_of(line.box), " "));
  if (const int angle = angle_of(line, page); angle != 0) html += concat("; textangle ", angle);
  html += "\">";
  int number = 0;
  for_each_word(line, [&](const Word& word, bool follows_space) {
    html +=
        concat(follows_space ? " " : "", "<span class=\"ocrx_word\" id=\"word_", id, '_', ++number,
               "\" title=\"bbox ", detail::join(edges_of(word.box), " "), "; x_wconf ",
               std::lround(word.score * 100), "\">", escaped(word.text), "</span>");
  });
  return html + "</span>\n";
}

std::string alto_place(const Box& box) {
  const auto [left, top, right, bottom] = edges_of(box);
  return concat(" HPOS=\"", left, "\" VPOS=\"", top, "\" WIDTH=\"", right - left, "\" HEIGHT=\"",
                bottom - top, '"');
}

std::string alto_line(const Line& line, const std::string& id) {
  std::string xml = concat("<TextLine ID=\"line_", id, '"', alto_place(line.box), '>');
  int number = 0;
  const auto add = [&](const Word& word, bool follows_space) {
    xml += concat(follows_space ? "<SP/>" : "", "<String ID=\"word_", id, '_', ++number, '"',
                  alto_place(word.box), " WC=\"", score_text(word.score), "\" CONTENT=\"",
                  escaped(word.text), "\"/>");
  };
  for_each_word(line, add);
  if (line.words.empty()) add({line.text, line.score, line.box}, false);
  return xml + "</TextLine>\n";
}

/// The page's blocks, or if it has none, one for each line.
std::vector<Block> blocks_of(const Page& page) {
  std::vector<Block> blocks = page.blocks;
  for (int line = 0; page.blocks.empty() && line < std::ssize(page.lines); ++line) {
    blocks.push_back({.box = page.lines[line].box, .lines = {line}});
  }
  return blocks;
}

}  // namespace

std::string score_text(float score) {
  const long ten_thousandths = std::lround(std::clamp(score, 0.0F, 1.0F) * 10'000);
  std::string digits = std::to_string(100'000 + ten_thousandths).substr(1);
  return digits.insert(1, ".");
}

std::array<long, 4> edges_of(const Box& box) {
  const Bounds bounds = bounds_of(box);
  return {std::lround(bounds.left), std::lround(bounds.top), std::lround(bounds.right),
          std::lround(bounds.bottom)};
}

std::string escaped_comment(std::string_view text) { return xml_comment(escaped(text)); }

std::string hocr_start() {
  return R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title>OCR</title>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
<meta name="ocr-system" content="mortar"/>
<meta name="ocr-capabilities" content="ocr_page ocr_par ocr_line ocrx_word ocrp_wconf"/>
</head>
<body>
)";
}

std::string hocr_page(const Page& page, std::string_view image, int number, int position) {
  std::string html =
      concat("<div class=\"ocr_page\" id=\"page_", position, "\" title=\"image ", escaped(image),
             "; bbox 0 0 ", page.width, ' ', page.height, "; ppageno ", number - 1, "\">\n");
  for (std::size_t line = 0; line < page.lines.size(); ++line) {
    // Tools that make searchable PDFs look for lines inside paragraphs.
    html += concat("<p class=\"ocr_par\">",
                   hocr_line(page.lines[line], page, concat(position, '_', line + 1)), "</p>\n");
  }
  return html + "</div>\n";
}

std::string alto_start(std::string_view source) {
  return concat(R"(<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="http://www.loc.gov/standards/alto/ns-v4# http://www.loc.gov/standards/alto/v4/alto-4-2.xsd">
<Description>
<MeasurementUnit>pixel</MeasurementUnit>
<sourceImageInformation><fileName>)",
                escaped(source), R"(</fileName></sourceImageInformation>
<Processing ID="mortar"><processingSoftware><softwareName>Mortar</softwareName></processingSoftware></Processing>
</Description>
<Layout>
)");
}

std::string alto_page(const Page& page, std::string_view source, int number, int position) {
  std::string xml = escaped_comment(source);
  xml += concat("<Page ID=\"page_", position, "\" PHYSICAL_IMG_NR=\"", number, "\" WIDTH=\"",
                page.width, "\" HEIGHT=\"", page.height, '"');
  if (!page.damage.empty())
    xml += concat(" QUALITY=\"Damaged\" QUALITY_DETAIL=\"", escaped(page.damage), '"');
  xml += concat(">\n<PrintSpace", alto_place(box_of({0, 0, 1.0F * page.width, 1.0F * page.height})),
                ">\n");
  int count = 0;
  for (const Block& block : blocks_of(page)) {
    const std::string id = concat(position, '_', ++count);
    const bool is_table = block.type == BlockType::table;
    if (is_table)
      xml += concat("<ComposedBlock ID=\"table_", id, '"', alto_place(block.box),
                    " TYPE=\"table\">\n");
    xml += concat("<TextBlock ID=\"block_", id, '"', alto_place(block.box));
    const int angle = block.lines.empty() ? 0 : angle_of(page.lines.at(block.lines[0]), page);
    xml += angle != 0 ? concat(" ROTATION=\"", angle, "\">\n") : ">\n";
    for (const int line : block.lines)
      xml += alto_line(page.lines.at(line), concat(position, '_', line + 1));
    xml += is_table ? "</TextBlock>\n</ComposedBlock>\n" : "</TextBlock>\n";
  }
  return xml + "</PrintSpace>\n</Page>\n";
}

}  // namespace mortar::ocr
