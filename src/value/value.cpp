#include <mortar/value.hpp>

#include <algorithm>

#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar {
using detail::concat;
using detail::fail;
namespace {

/// The type without sizes, which all items of a sequence share.
std::string type_name(const Value& value) {
  switch (value.kind()) {
    case ValueKind::tensor: return concat(value.tensor().type());
    case ValueKind::map:
      return concat("map<", value.keys().type(), ',', value.values().type(), '>');
    default: return concat(value.kind());
  }
}

}  // namespace

std::string_view to_string(ValueKind kind) noexcept {
  switch (kind) {
    case ValueKind::tensor: return "tensor";
    case ValueKind::sequence: return "sequence";
    case ValueKind::map: return "map";
    case ValueKind::none: break;
  }
  return "none";
}

Value Value::sequence(std::vector<Value> items) {
  for (const Value& item : items) {
    if (type_name(item) != type_name(items.front())) {
      fail(ErrorCode::invalid_argument, "a sequence holds one type, got ", type_name(items.front()),
           " and ", type_name(item));
    }
  }
  Value value;
  value.kind_ = ValueKind::sequence;
  value.items_ = std::move(items);
  return value;
}

Value Value::map(const AnyTensor& keys, const AnyTensor& values) {
  if (keys.shape().rank() != 1 || keys.shape() != values.shape()) {
    fail(ErrorCode::invalid_argument,
         "a map needs keys and values of one axis and equal length, got ", describe(keys), " and ",
         describe(values));
  }
  if (!keys.is<std::int64_t>() && !keys.is<std::string>()) {
    fail(ErrorCode::invalid_argument, "a map's keys are int64 or string, got ", keys.type());
  }
  Value value;
  value.kind_ = ValueKind::map;
  value.items_ = {keys, values};
  return value;
}

void Value::require_kind(ValueKind expected) const {
  if (kind_ != expected) {
    fail(ErrorCode::invalid_argument, "expected a ", expected, ", got ", describe(*this));
  }
}

const AnyTensor& Value::tensor() const& {
  require_kind(ValueKind::tensor);
  return tensor_;
}

std::span<const Value> Value::items() const& {
  require_kind(ValueKind::sequence);
  return items_;
}

const AnyTensor& Value::keys() const& {
  require_kind(ValueKind::map);
  return items_[0].tensor_;
}

const AnyTensor& Value::values() const& {
  require_kind(ValueKind::map);
  return items_[1].tensor_;
}

std::string describe(const Value& value) {
  switch (value.kind()) {
    case ValueKind::tensor: return describe(value.tensor());
    case ValueKind::map: return type_name(value);
    case ValueKind::sequence:
      if (value.items().empty()) return "empty sequence";
      return concat("sequence of ", value.items().size(), ' ', type_name(value.items().front()));
    case ValueKind::none: break;
  }
  return "empty optional";
}

const Value* NamedValues::find(std::string_view name) const noexcept {
  const auto found = std::ranges::find(values_, name, &NamedValue::name);
  return found == values_.end() ? nullptr : &found->value;
}

const Value& NamedValues::operator[](std::string_view name) const& {
  if (const Value* value = find(name)) return *value;
  std::vector<std::string> names;
  names.reserve(values_.size());
  for (const NamedValue& entry : values_) names.push_back(entry.name);
  fail(ErrorCode::invalid_argument, "there is no value named \"", name, "\"; ",
       detail::suggest(name, names, "the names"));
}

const Value& NamedValues::operator[](std::size_t position) const& {
  if (position >= size()) {
    fail(ErrorCode::invalid_argument, "there is no value at position ", position, " of ", size());
  }
  return values_[position].value;
}

void NamedValues::set(std::string_view name, Value value) {
  const auto found = std::ranges::find(values_, name, &NamedValue::name);
  if (found != values_.end()) {
    found->value = std::move(value);
  } else {
    values_.push_back({std::string(name), std::move(value)});
  }
}

}  // namespace mortar
