#pragma once

#include <string>

namespace mortar::ocr {

/// A line of XML or Markdown that no text can break out of.
inline std::string xml_comment(std::string text) {
  for (std::size_t at = 0; (at = text.find("--", at)) != text.npos;) text.insert(++at, " ");
  return "<!-- " + text + " -->\n";
}

}  // namespace mortar::ocr
