#pragma once

// What the readers of JSON share. Other files keep clear of this header, which is slow to compile.

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include <mortar/signature.hpp>

namespace mortar::cli {

struct JsonDocument {
  nlohmann::json root;
  /// Those of its first object, in the file's order, which `root` does not keep.
  std::vector<std::string> first_keys;
};

/// `name` starts each message.
JsonDocument parse_document(std::string_view text, const std::string& name);

/// Nested arrays, or one scalar, with the type's elements.
AnyTensor read_tensor(const nlohmann::json& root, const ValueType& type);

/// Gives each input its column of an array of records, or a lone matrix all the columns that suit
/// it.
NamedValues read_table(const JsonDocument& table, std::span<const ValueInfo> inputs);

}  // namespace mortar::cli
