#pragma once

#include <filesystem>

#include <mortar/signature.hpp>

#include "json.hpp"

namespace mortar::cli {

/// Reads nested arrays as `input`, with the element type that the model declares. If the file is
/// an object and `input` is no map, it holds any of `all` by name instead.
NamedValues load_json(const std::filesystem::path& path, const ValueInfo& input,
                      const std::vector<ValueInfo>& all);
/// The same from the file's text. `path` is for messages.
NamedValues parse_json(std::string_view text, const std::string& path, const ValueInfo& input,
                       const std::vector<ValueInfo>& all);

/// The same form that load_json reads.
Json to_json(const Value& value);
Json element_json(const TensorBase& tensor, std::size_t position);

bool is_integer(ElementType type);

}  // namespace mortar::cli
