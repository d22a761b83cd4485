#pragma once

#include <cstddef>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mortar/tensor.hpp>

namespace mortar {

/// `none` is an optional that holds nothing. One that holds something is that thing.
enum class ValueKind { none, tensor, sequence, map };

MORTAR_API std::string_view to_string(ValueKind kind) noexcept;

/// Anything that a model takes or gives. Asking for a kind that it is not throws. A temporary gives
/// its parts by value, so that they outlive it; they still share its memory.
class MORTAR_API Value {
 public:
  /// An empty optional.
  Value() = default;
  Value(const AnyTensor& tensor) : kind_(ValueKind::tensor), tensor_(tensor) {}

  /// The items must all be of one kind and element type.
  static Value sequence(std::vector<Value> items);
  /// From two tensors with one axis each, of equal length. Keys are int64 or strings.
  static Value map(const AnyTensor& keys, const AnyTensor& values);
  /// From a std::map, or any range of pairs.
  template <class Pairs>
  static Value map(const Pairs& pairs) {
    std::vector<std::remove_const_t<typename Pairs::value_type::first_type>> keys;
    std::vector<typename Pairs::value_type::second_type> values;
    for (const auto& [key, value] : pairs) {
      keys.push_back(key);
      values.push_back(value);
    }
    const Shape shape{static_cast<std::int64_t>(keys.size())};
    return map(Tensor(shape, std::move(keys)), Tensor(shape, std::move(values)));
  }

  ValueKind kind() const noexcept { return kind_; }
  bool has_value() const noexcept { return kind_ != ValueKind::none; }

  const AnyTensor& tensor() const& MORTAR_LIFETIMEBOUND;
  AnyTensor tensor() const&& { return tensor(); }
  template <Element T>
  Tensor<T> as() const {
    return tensor().as<T>();
  }

  /// A sequence's items.
  std::span<const Value> items() const& MORTAR_LIFETIMEBOUND;
  std::vector<Value> items() const&& { return {items().begin(), items().end()}; }

  /// A map's keys, and its values in the same order.
  const AnyTensor& keys() const& MORTAR_LIFETIMEBOUND;
  AnyTensor keys() const&& { return keys(); }
  const AnyTensor& values() const& MORTAR_LIFETIMEBOUND;
  AnyTensor values() const&& { return values(); }
  template <Element Key, Element Mapped>
  std::vector<std::pair<Key, Mapped>> pairs() const {
    const std::span<const Key> all_keys = keys().view<Key>().data();
    const std::span<const Mapped> all_values = values().view<Mapped>().data();
    std::vector<std::pair<Key, Mapped>> result;
    result.reserve(all_keys.size());
    for (std::size_t i = 0; i < all_keys.size(); ++i) {
      result.emplace_back(all_keys[i], all_values[i]);
    }
    return result;
  }

 private:
  void require_kind(ValueKind expected) const;

  ValueKind kind_ = ValueKind::none;
  AnyTensor tensor_;
  std::vector<Value> items_;
};

/// "float32[2,3]", "sequence of 4 map<int64,float32>"
MORTAR_API std::string describe(const Value& value);
MORTAR_API std::string to_string(const Value& value);
MORTAR_API std::ostream& operator<<(std::ostream& stream, const Value& value);

struct NamedValue {
  std::string name;
  Value value;
};

/// Values in order, each with a name: a run's outputs, or inputs that are kept.
class MORTAR_API NamedValues {
 public:
  NamedValues() = default;
  NamedValues(std::initializer_list<NamedValue> values) : values_(values) {}
  NamedValues(std::vector<NamedValue> values) : values_(std::move(values)) {}

  /// These throw if there is no such value, and suggest the nearest name.
  const Value& operator[](std::string_view name) const& MORTAR_LIFETIMEBOUND;
  const Value& operator[](std::size_t position) const& MORTAR_LIFETIMEBOUND;
  Value operator[](std::string_view name) const&& { return (*this)[name]; }
  Value operator[](std::size_t position) const&& { return (*this)[position]; }
  /// Null if there is no such value.
  const Value* find(std::string_view name) const noexcept MORTAR_LIFETIMEBOUND;

  /// Replaces the value of that name, or adds it at the end.
  void set(std::string_view name, Value value);

  std::size_t size() const noexcept { return values_.size(); }
  bool empty() const noexcept { return values_.empty(); }
  auto begin() const noexcept MORTAR_LIFETIMEBOUND { return values_.begin(); }
  auto end() const noexcept MORTAR_LIFETIMEBOUND { return values_.end(); }

 private:
  std::vector<NamedValue> values_;
};

using Outputs = NamedValues;

}  // namespace mortar
