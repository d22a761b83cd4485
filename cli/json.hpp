#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace mortar::cli {

/// A JSON value to print. It keeps nlohmann/json's header, which is slow to compile, out of the
/// commands. Bytes that are not UTF-8 become U+FFFD, and NaN and infinity become null.
class Json {
 public:
  Json();  ///< null
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(double number);
  Json(bool value);
  template <std::integral Number>
  Json(Number number) : Json() {
    set(static_cast<std::conditional_t<std::signed_integral<Number>, std::int64_t, std::uint64_t>>(
        number));
  }

  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  static Json array();

  /// Adds a member to an object.
  void add(std::string_view key, const Json& value);
  /// Adds an item to an array.
  void add(const Json& item);

  /// The value on one line, with a line break.
  std::string line() const;

 private:
  struct Tree;

  void set(std::int64_t number);
  void set(std::uint64_t number);
  /// Copies share a tree until one of them changes.
  Tree& own_tree();

  std::shared_ptr<Tree> tree_;
};

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : text; }

}  // namespace mortar::cli
