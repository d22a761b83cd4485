#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <mortar/value.hpp>

namespace mortar {

/// One axis as a model declares it: a fixed size, a name such as "batch", or neither.
struct Dimension {
  Dimension() = default;
  Dimension(std::integral auto fixed) : size(static_cast<std::int64_t>(fixed)) {}
  Dimension(std::string name) : symbol(std::move(name)) {}
  Dimension(const char* name) : symbol(name) {}

  bool is_fixed() const noexcept { return size >= 0; }
  friend bool operator==(const Dimension&, const Dimension&) = default;

  std::int64_t size = -1;
  std::string symbol;
};

/// The declared type of an input or output.
struct ValueType {
  /// `none` for the kinds that Mortar cannot pass: sparse and opaque values.
  ValueKind kind = ValueKind::tensor;
  /// A tensor's elements, or a map's keys.
  ElementType element = ElementType::undefined;
  /// A tensor's axes. Absent if the rank is unknown.
  std::optional<std::vector<Dimension>> shape{};
  /// One entry: the type of a sequence's items or of a map's values.
  std::vector<ValueType> contained{};
  /// Whether it may hold nothing.
  bool optional = false;
};

/// "float32[batch,3,?,?]", "sequence<map<int64,float32>>"
MORTAR_API std::string to_string(const ValueType& type);

struct ValueInfo {
  std::string name;
  ValueType type;
};

struct ModelMetadata {
  std::string producer{};
  std::string graph_name{};
  std::string domain{};
  std::string description{};
  std::string graph_description{};
  std::optional<std::int64_t> version{};
  std::map<std::string, std::string> custom{};
};

}  // namespace mortar
