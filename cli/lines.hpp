#pragma once

#include <algorithm>
#include <string_view>

#include "support/text.hpp"

namespace mortar::cli {

/// UTF-16 has a NUL in every digit and Latin letter, which a parser could take for the end.
inline void refuse_utf16(std::string_view text, std::string_view name) {
  if (text.find('\0') != text.npos) {
    detail::fail(ErrorCode::invalid_data, name, " is UTF-16 or binary; save it as UTF-8");
  }
}

/// Removes the first line and its LF, CRLF or CR, and returns the line.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

}  // namespace mortar::cli
