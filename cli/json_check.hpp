#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "support/text.hpp"

namespace mortar::cli {

/// A pass over JSON text that builds nothing. It refuses runaway nesting before that takes memory,
/// and a repeated key, of which the parser would keep the last without a word. The parser's own
/// callback could do both, but takes quadratic time on an array of objects.
class JsonCheck final : public nlohmann::json::json_sax_t {
 public:
  static constexpr std::size_t max_rank = 64;

  /// Errors continue a sentence: "has the key "x" twice".
  /// Returns the keys of the first object, in their order.
  static std::vector<std::string> run(std::string_view text) {
    JsonCheck check(text);
    nlohmann::json::sax_parse(text, &check, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return std::move(check.first_keys_);
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }

  bool start_object(std::size_t /*size*/) override {
    if (!std::exchange(has_seen_object_, true)) first_depth_ = open_.size() + 1;
    return start_array(0);
  }

  bool end_object() override {
    if (open_.size() == first_depth_) first_depth_ = 0;
    return end_array();
  }

  bool start_array(std::size_t /*size*/) override {
    // A tensor's axes may lie inside objects and sequences; they are counted exactly later.
    if (open_.size() == 2 * max_rank) {
      detail::fail(ErrorCode::limit_exceeded, "nests deeper than the limit of ", max_rank);
    }
    open_.emplace_back();
    return true;
  }

  bool end_array() override {
    open_.pop_back();
    return true;
  }

  bool key(string_t& name) override {
    if (open_.size() == first_depth_) first_keys_.push_back(name);
    if (open_.back().insert(name).second) return true;
    detail::fail(ErrorCode::invalid_data, "has the key ", nlohmann::json(name).dump(), " twice");
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::string_view message = error.what();
    const bool has_bare_word =
        text_.find("NaN") != text_.npos || text_.find("Infinity") != text_.npos;
    detail::fail(
        ErrorCode::invalid_data, "is not valid JSON:", message.substr(message.find(' '), 300),
        has_bare_word ? "\n(NaN and Infinity go in quotes, and a table's missing value is null)"
                      : "");
  }

 private:
  explicit JsonCheck(std::string_view text) : text_(text) {}

  std::string_view text_;
  /// The keys so far of each array or object that has not ended.
  std::vector<std::set<std::string>> open_;
  bool has_seen_object_ = false;
  /// The size of `open_` within the first object, and 0 before and after it.
  std::size_t first_depth_ = 0;
  std::vector<std::string> first_keys_;
};

}  // namespace mortar::cli
