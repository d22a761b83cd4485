#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace mortar::cli {

/// A JSON value to print. It keeps nlohmann/json's header, which is slow to compile, out of the
/// commands. Bytes that are not UTF-8 become U+FFFD, and NaN and infinity become null.
class Json {
 public:
  Json() = default;  ///< null
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(double number);
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto number) : text_(std::to_string(number)) {}

  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  static Json array();

  /// Adds a member to an object.
  void add(std::string_view key, const Json& value);
  /// Adds an item to an array.
  void add(const Json& item);

  /// The value on one line, with a line break.
  std::string line() const { return text_ + '\n'; }

 private:
  void insert(const std::string& entry);

  std::string text_ = "null";
};

}  // namespace mortar::cli
