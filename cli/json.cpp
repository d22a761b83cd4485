#include "json.hpp"

#include <nlohmann/json.hpp>

namespace mortar::cli {

struct Json::Tree {
  nlohmann::ordered_json value;
};

Json::Json() : tree_(std::make_shared<Tree>()) {}
Json::Json(std::string_view text) : Json() { tree_->value = text; }
Json::Json(double number) : Json() { tree_->value = number; }
Json::Json(bool value) : Json() { tree_->value = value; }

void Json::set(std::int64_t number) { tree_->value = number; }
void Json::set(std::uint64_t number) { tree_->value = number; }

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json result;
  result.tree_->value = nlohmann::ordered_json::object();
  for (const auto& [key, value] : members) result.add(key, value);
  return result;
}

Json Json::array() {
  Json result;
  result.tree_->value = nlohmann::ordered_json::array();
  return result;
}

void Json::add(std::string_view key, const Json& value) {
  // Looking for the key first would take longer with each member.
  own_tree().value.get_ref<nlohmann::ordered_json::object_t&>().emplace_back(key,
                                                                             value.tree_->value);
}

void Json::add(const Json& item) { own_tree().value.push_back(item.tree_->value); }

std::string Json::line() const {
  return tree_->value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

Json::Tree& Json::own_tree() {
  if (tree_.use_count() > 1) tree_ = std::make_shared<Tree>(*tree_);
  return *tree_;
}

}  // namespace mortar::cli
