#include <mortar/ocr/writer.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <utility>

#include "ocr/tsv.hpp"
#include "ocr/xml.hpp"
#include "support/text.hpp"

namespace mortar::ocr {
namespace {

using detail::concat;
using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 become U+FFFD.
std::string dumped(const Json& value) {
  std::string text = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  // Some programs end a line at these.
  constexpr std::pair<std::string_view, const char*> breaks[] = {
      {"\xC2\x85", "\\u0085"}, {"\xE2\x80\xA8", "\\u2028"}, {"\xE2\x80\xA9", "\\u2029"}};
  for (const auto& [raw, escaped] : breaks) {
    for (std::size_t at = 0; (at = text.find(raw, at)) != text.npos;)
      text.replace(at, raw.size(), escaped);
  }
  return text;
}

Json box_json(const Box& box) {
  Json corners;
  for (const Point corner : box) corners.push_back({std::lround(corner.x), std::lround(corner.y)});
  return corners;
}

Json text_json(const std::string& text, float score, const Box& box) {
  return {{"text", text},
          {"score", std::round(std::clamp<double>(score, 0, 1) * 1e4) / 1e4},
          {"box", box_json(box)}};
}

Json block_json(const Block& block) {
  Json json{{"type", to_string(block.type)},
            {"text", block.text},
            {"box", box_json(block.box)},
            {"lines", block.lines}};
  if (block.level > 0) json["level"] = block.level;
  if (!block.marker.empty()) json["marker"] = block.marker;
  for (const TableCell& cell : block.cells) {
    json["cells"].push_back({{"row", cell.row},
                             {"column", cell.column},
                             {"row_span", cell.row_span},
                             {"column_span", cell.column_span},
                             {"text", cell.text},
                             {"box", box_json(cell.box)}});
  }
  return json;
}

std::string json_page(const Page& page, std::string_view source, int number) {
  Json lines = Json::array();
  for (const Line& line : page.lines) {
    Json& words = lines.emplace_back(text_json(line.text, line.score, line.box))["words"] =
        Json::array();
    for (const Word& word : line.words) words.push_back(text_json(word.text, word.score, word.box));
  }
  Json blocks = Json::array();
  for (const Block& block : page.blocks) blocks.push_back(block_json(block));
  Json record{{"source", source},          {"page", number},
              {"error", page.damage},      {"width", page.width},
              {"height", page.height},     {"angle", page.angle},
              {"vertical", page.vertical}, {"origin", to_string(page.origin)},
              {"lines", std::move(lines)}, {"blocks", std::move(blocks)}};
  if (page.damage.empty()) record.erase("error");
  return dumped(record) + '\n';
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

}  // namespace

Writer::Writer(std::ostream& stream, Format format) : stream_(&stream), format_(format) {
  if (format == Format::tsv)
    put("source\tpage\tline\tword\tleft\ttop\twidth\theight\tscore\ttext\n");
  if (format == Format::hocr) put(hocr_start());
}

void Writer::write(const Page& page, std::string_view source, int number) {
  ++pages_;
  switch (format_) {
    case Format::text: return put(concat(pages_ > 1 ? "\f\n" : "", page.text()));
    case Format::jsonl: return put(json_page(page, source, number));
    case Format::tsv: return put(tsv_page(page, source, number));
    case Format::hocr: return put(hocr_page(page, dumped(source), number, pages_));
    case Format::markdown:
      if (page.blocks.empty()) return;
      return put(concat(std::exchange(has_begun_, true) ? "\n" : "", page.markdown()));
    case Format::alto:
      if (!std::exchange(has_begun_, true)) put(alto_start(source));
      return put(alto_page(page, source, number, pages_));
  }
}

void Writer::write_error(std::string_view source, std::string_view message) {
  if (format_ == Format::jsonl) put(dumped({{"source", source}, {"error", message}}) + '\n');
  if (format_ == Format::alto && !std::exchange(has_begun_, true)) put(alto_start(source));
  if (format_ == Format::hocr || format_ == Format::alto)
    put(escaped_comment(concat("error: ", message)));
}

void Writer::finish() {
  if (format_ == Format::hocr) put(hocr_end);
  if (format_ != Format::alto) return;
  // Its schema asks for at least one page.
  if (pages_ == 0) write({.damage = "no page was read"}, "");
  put(alto_end);
}

void Writer::put(std::string_view text) {
  if (!(*stream_ << text << std::flush)) detail::fail(ErrorCode::io, "cannot write the results");
}

}  // namespace mortar::ocr
