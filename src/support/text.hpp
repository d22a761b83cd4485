#pragma once

#include <concepts>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <mortar/error.hpp>

namespace mortar::detail {

/// Paths cross Mortar's messages and text formats as UTF-8 on every platform.
inline std::string to_utf8(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

inline std::filesystem::path from_utf8(std::string_view text) {
  try {
    return std::u8string(text.begin(), text.end());
  } catch (const std::system_error&) {  // only on Windows, whose paths are not bytes
    throw Error(ErrorCode::invalid_argument, "the path " + std::string(text) + " is not UTF-8");
  }
}

template <class T>
void append(std::string& text, const T& part) {
  if constexpr (std::same_as<T, std::filesystem::path>) {
    text += to_utf8(part);
  } else if constexpr (std::same_as<T, char> || std::convertible_to<T, std::string_view>) {
    text += part;
  } else {
    using std::to_string;
    text += to_string(part);
  }
}

/// Joins text, paths, numbers and anything with a `to_string`.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string text;
  std::string_view gap;
  for (const auto& item : items) {
    text += gap;
    append(text, item);
    gap = separator;
  }
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

}  // namespace mortar::detail
