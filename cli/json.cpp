#include "json.hpp"

#include <nlohmann/json.hpp>

namespace mortar::cli {

Json::Json(std::string_view text)
    : text_(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json::Json(double number) : text_(nlohmann::json(number).dump()) {}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json result;
  result.text_ = "{}";
  for (const auto& [key, value] : members) result.add(key, value);
  return result;
}

Json Json::array() {
  Json result;
  result.text_ = "[]";
  return result;
}

void Json::add(std::string_view key, const Json& value) {
  insert(Json(key).text_ + ": " + value.text_);
}

void Json::add(const Json& item) { insert(item.text_); }

void Json::insert(const std::string& entry) {
  const bool is_first = text_.size() == 2;
  text_.insert(text_.size() - 1, is_first ? entry : ", " + entry);
}

}  // namespace mortar::cli
