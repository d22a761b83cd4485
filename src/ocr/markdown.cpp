#include <algorithm>

#include <mortar/ocr/page.hpp>

#include "ocr/phrases.hpp"
#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

bool is_word_character(char32_t code) { return is_letter(code) || is_digit(code); }

/// The text, with a backslash before whatever Markdown would act on. `starts_line` is false where
/// no block can start, as in a table's cell.
std::string escaped(std::string_view source, bool starts_line) {
  const std::u32string text = decode_utf8(source);
  const auto at = [&](std::size_t index) { return index < text.size() ? text[index] : U' '; };
  const std::size_t after_number = starts_line ? text.find_first_not_of(U"0123456789") : text.npos;
  std::string result;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char32_t code = text[index];
    bool acts = std::u32string_view(U"\\`*[]<>|~").find(code) != std::u32string_view::npos;
    if (code == '_') acts = !is_word_character(at(index - 1)) || !is_word_character(at(index + 1));
    if (code == '&') acts = text.find(';', index) < text.find(' ', index);
    if (code == '$') acts = std::ranges::count(text, '$') > 1;
    if (code == '#') acts = at(index - 1) == ' ';
    if (code == '-' || code == '+' || code == '=') acts = starts_line && index == 0;
    if (code == '.' || code == ')')
      acts = index > 0 && index == after_number && at(index + 1) == ' ';
    if (acts) result += '\\';
    append_utf8(result, code < ' ' || is_space(code) ? U' ' : code);
  }
  return result;
}

/// The first row is the header, since Markdown has no table without one.
std::string table_of(const std::vector<TableCell>& cells) {
  int rows = 0;
  int columns = 0;
  for (const TableCell& cell : cells) {
    rows = std::max(rows, cell.row + 1);
    columns = std::max(columns, cell.column + 1);
  }
  std::vector<std::vector<std::string>> texts(rows, std::vector<std::string>(columns));
  for (const TableCell& cell : cells)
    texts.at(cell.row).at(cell.column) = escaped(cell.text, false);
  if (rows > 0) texts.emplace(texts.begin() + 1, columns, "---");
  std::string table;
  for (const std::vector<std::string>& row : texts) {
    for (const std::string& text : row) table += "| " + text + ' ';
    table += "|\n";
  }
  return table;
}

/// A marker that Markdown lacks, such as "a)" or a tick, stays in the text after a bullet.
std::string item_of(const Block& block, bool has_footnote, std::vector<std::size_t>& indents) {
  const std::string& marker = block.marker;
  const bool is_number = marker.size() > 1 &&
                         marker.find_first_not_of("0123456789") == marker.size() - 1 &&
                         (marker.back() == '.' || marker.back() == ')');
  const std::u32string codes = decode_utf8(marker);
  const bool is_kept = (!is_number && codes.size() > 1) || (has_footnote && marker == "*") ||
                       std::ranges::any_of(codes, is_check_mark);
  const std::string start = is_number ? marker + ' ' : "- ";
  indents.resize(std::min<std::size_t>(indents.size(), std::max(block.level - 1, 0)));
  const std::size_t indent = indents.empty() ? 0 : indents.back();
  indents.push_back(indent + start.size());
  return std::string(indent, ' ') + start +
         escaped(is_kept ? marker + ' ' + block.text : block.text, true) + '\n';
}

}  // namespace

std::string Page::markdown() const {
  std::string text;
  /// Where the text of each list item that is open starts.
  std::vector<std::size_t> indents;
  const bool has_footnote = std::ranges::count(blocks, "*", &Block::marker) == 1;
  for (const Block& block : blocks) {
    if (block.type != BlockType::list_item) indents.clear();
    if (!text.empty() && indents.empty()) text += '\n';
    switch (block.type) {
      case BlockType::paragraph: text += escaped(block.text, true) + '\n'; break;
      case BlockType::heading:
        text += std::string(std::clamp(block.level, 1, 6), '#') + ' ' + escaped(block.text, false) +
                '\n';
        break;
      case BlockType::list_item: text += item_of(block, has_footnote, indents); break;
      case BlockType::table: text += table_of(block.cells); break;
    }
  }
  return text;
}

}  // namespace mortar::ocr
