#include <mortar/ocr/writer.hpp>

#include <algorithm>
#include <numbers>
#include <ostream>

#include "ocr/geometry.hpp"
#include "ocr/tsv.hpp"
#include "ocr/unicode.hpp"
#include "support/text.hpp"

// Numbers are written from integers, so that no locale can change them.
namespace mortar::ocr {
namespace {

using detail::concat;

std::string score_text(float score) {
  const long ten_thousandths = std::lround(std::clamp(score, 0.0F, 1.0F) * 10'000);
  std::string digits = std::to_string(100'000 + ten_thousandths).substr(1);
  return digits.insert(1, ".");
}

/// Valid UTF-8, with each character that `escape` has a form for replaced by that form.
std::string escaped(std::string_view text, std::string (*escape)(char32_t)) {
  std::string result;
  for (const char32_t code : decode_utf8(text)) {
    const std::string form = escape(code);
    result += form;
    if (form.empty()) append_utf8(result, code);
  }
  return result;
}

std::string json_escape(char32_t code) {
  if (code == '"' || code == '\\') return concat('\\', static_cast<char>(code));
  if (code >= 0x20 && code != 0x85 && code != 0x2028 && code != 0x2029) return "";
  std::string form = "\\u";
  for (int shift = 12; shift >= 0; shift -= 4) form += "0123456789abcdef"[code >> shift & 15];
  return form;
}

std::string xml_escape(char32_t code) {
  switch (code) {
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '"': return "&quot;";
    default: return code < 0x20 || code == 0xFFFE || code == 0xFFFF ? "\xEF\xBF\xBD" : "";
  }
}

std::string json_string(std::string_view text) {
  return concat('"', escaped(text, json_escape), '"');
}

template <class Text>
std::string json_fields(const Text& item) {
  std::vector<std::string> corners;
  for (const Point corner : item.box) {
    corners.push_back(concat('[', std::lround(corner.x), ',', std::lround(corner.y), ']'));
  }
  return concat("\"text\":", json_string(item.text), ",\"score\":", score_text(item.score),
                ",\"box\":[", detail::join(corners, ","), ']');
}

std::string json_page(const Page& page, std::string_view source, int number) {
  std::vector<std::string> lines;
  for (const Line& line : page.lines) {
    std::vector<std::string> words;
    words.reserve(line.words.size());
    for (const Word& word : line.words) words.push_back(concat('{', json_fields(word), '}'));
    lines.push_back(concat('{', json_fields(line), ",\"words\":[", detail::join(words, ","), "]}"));
  }
  const std::string error = page.damage.empty() ? "" : ",\"error\":" + json_string(page.damage);
  return concat("{\"source\":", json_string(source), ",\"page\":", number, error,
                ",\"width\":", page.width, ",\"height\":", page.height, ",\"angle\":", page.angle,
                ",\"lines\":[", detail::join(lines, ","), "]}\n");
}

/// Left, top, right and bottom.
std::array<long, 4> edges_of(const Box& box) {
  const Bounds bounds = bounds_of(box);
  return {std::lround(bounds.left), std::lround(bounds.top), std::lround(bounds.right),
          std::lround(bounds.bottom)};
}

std::string tsv_page(const Page& page, std::string_view source, int number) {
  std::string rows;
  const auto add = [&](std::size_t line, std::size_t word, const auto& item) {
    const auto [left, top, right, bottom] = edges_of(item.box);
    rows += concat(tsv_field(source), '\t', number, '\t', line, '\t', word, '\t', left, '\t', top,
                   '\t', right - left, '\t', bottom - top, '\t', score_text(item.score), '\t',
                   tsv_field(item.text), '\n');
  };
  for (std::size_t line = 0; line < page.lines.size(); ++line) {
    const std::vector<Word>& words = page.lines[line].words;
    if (words.empty()) add(line + 1, 0, page.lines[line]);
    for (std::size_t word = 0; word < words.size(); ++word) add(line + 1, word + 1, words[word]);
  }
  return rows;
}

std::string hocr_line(const Line& line, const std::string& id) {
  std::string html = concat("<span class=\"ocr_line\" id=\"line_", id, "\" title=\"bbox ",
                            detail::join(edges_of(line.box), " "));
  const Point direction = direction_of(line.box);
  const long quarters = std::lround(std::atan2(-direction.y, direction.x) * 2 / std::numbers::pi);
  if (quarters != 0) html += concat("; textangle ", (quarters + 4) % 4 * 90);
  html += "\">";
  std::string_view rest = line.text;
  int number = 0;
  for (const Word& word : line.words) {
    if (rest.starts_with(' ')) html += ' ';
    rest.remove_prefix(std::min(rest.size(), (rest.starts_with(' ') ? 1 : 0) + word.text.size()));
    html += concat("<span class=\"ocrx_word\" id=\"word_", id, '_', ++number, "\" title=\"bbox ",
                   detail::join(edges_of(word.box), " "), "; x_wconf ",
                   std::lround(word.score * 100), "\">", escaped(word.text, xml_escape), "</span>");
  }
  return html + "</span>\n";
}

std::string hocr_page(const Page& page, std::string_view source, int number, int position) {
  const std::string image = escaped(concat('"', escaped(source, json_escape), '"'), xml_escape);
  std::string html =
      concat("<div class=\"ocr_page\" id=\"page_", position, "\" title=\"image ", image,
             "; bbox 0 0 ", page.width, ' ', page.height, "; ppageno ", number - 1, "\">\n");
  for (std::size_t line = 0; line < page.lines.size(); ++line) {
    // Tools that make searchable PDFs look for lines inside paragraphs.
    html += concat("<p class=\"ocr_par\">",
                   hocr_line(page.lines[line], concat(position, '_', line + 1)), "</p>\n");
  }
  return html + "</div>\n";
}

constexpr std::string_view hocr_header = R"(<?xml version="1.0" encoding="UTF-8"?>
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

}  // namespace

Writer::Writer(std::ostream& stream, Format format) : stream_(&stream), format_(format) {
  if (format == Format::tsv)
    put("source\tpage\tline\tword\tleft\ttop\twidth\theight\tscore\ttext\n");
  if (format == Format::hocr) put(hocr_header);
}

void Writer::write(const Page& page, std::string_view source, int number) {
  ++pages_;
  switch (format_) {
    case Format::text: return put(concat(pages_ > 1 ? "\f\n" : "", page.text()));
    case Format::jsonl: return put(json_page(page, source, number));
    case Format::tsv: return put(tsv_page(page, source, number));
    case Format::hocr: return put(hocr_page(page, source, number, pages_));
  }
}

void Writer::write_error(std::string_view source, std::string_view message) {
  if (format_ != Format::jsonl) return;
  put(concat("{\"source\":", json_string(source), ",\"error\":", json_string(message), "}\n"));
}

void Writer::finish() {
  if (format_ == Format::hocr) put("</body>\n</html>\n");
}

void Writer::put(std::string_view text) {
  if (!(*stream_ << text << std::flush)) detail::fail(ErrorCode::io, "cannot write the results");
}

}  // namespace mortar::ocr
