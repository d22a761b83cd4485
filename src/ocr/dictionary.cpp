#include "ocr/dictionary.hpp"

#include <algorithm>

#include "ocr/config.hpp"
#include "ocr/unicode.hpp"
#include "support/text.hpp"

namespace mortar::ocr {

using detail::fail;

std::vector<std::string> parse_dictionary(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail(ErrorCode::invalid_data, "the dictionary is in UTF-16; save it as UTF-8");
  }
  if (text.find("character_dict:") != std::string_view::npos) {
    return parse_config(std::string(text), "the dictionary").characters;
  }
  std::vector<std::string> entries;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = text.substr(0, end);
    const std::size_t last = line.find_last_not_of(" \t");
    entries.emplace_back(last == std::string_view::npos ? line : line.substr(0, last + 1));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  const auto is_padding = [](const std::string& line) {
    return line.size() != 1 && line.find_first_not_of(" \t") == std::string::npos;
  };
  while (!entries.empty() && is_padding(entries.back())) entries.pop_back();
  return entries;
}

Dictionary::Dictionary(const std::vector<std::string>& entries, std::size_t class_count) {
  classes_.emplace_back();
  for (const std::string& entry : entries) {
    classes_.push_back(decode_utf8(entry));
    if (classes_.back().find(U'\uFFFD') != std::u32string::npos && entry != "\xEF\xBF\xBD") {
      fail(ErrorCode::invalid_data, "entry ", classes_.size() - 1,
           " of the dictionary is not UTF-8");
    }
  }
  // Some copies of a dictionary spell out the final space.
  if (classes_.size() != class_count || classes_.back() != U" ") classes_.emplace_back(U" ");
  if (classes_.size() != class_count) {
    fail(ErrorCode::invalid_data, "the dictionary has ", entries.size(),
         " entries, but the recogniser has ", class_count, " classes and so needs ",
         static_cast<std::int64_t>(class_count) - 2, "; they are not of the same model");
  }
  for (const char32_t code : std::u32string_view(U"0Oo1Il5S8B")) {
    const auto found = std::ranges::find(classes_, std::u32string(1, code));
    if (found != classes_.end()) confusable_.push_back(static_cast<int>(found - classes_.begin()));
  }
}

std::vector<int> Dictionary::classes_of(std::string_view characters) const {
  const std::u32string allowed = decode_utf8(characters);
  std::vector<int> classes;
  for (int index = 1; index < space(); ++index) {
    const std::u32string& entry = classes_[index];
    if (!entry.empty() && entry.find_first_not_of(allowed) == std::u32string::npos) {
      classes.push_back(index);
    }
  }
  if (classes.empty()) {
    fail(ErrorCode::invalid_argument, "the recogniser knows none of the allowed characters \"",
         characters, '"');
  }
  return classes;
}

}  // namespace mortar::ocr
