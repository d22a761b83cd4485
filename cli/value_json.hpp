#pragma once

#include <mortar/signature.hpp>

#include "input_file.hpp"
#include "json.hpp"

namespace mortar::cli {

constexpr std::size_t max_json_bytes = std::size_t{256} << 20;

/// Reads nested arrays as one input, with the element type that the model declares; an object of
/// inputs by name; or a table of records, in an array or on a line each. `path` is for messages.
NamedValues parse_json(std::string_view text, const std::string& path, const InputTargets& targets,
                       bool has_lines = false);

/// The names of classes: an array, an object by index, or a config with such an `id2label`.
std::vector<std::string> parse_labels(std::string_view text, const std::string& path);

/// The same form that parse_json reads.
Json to_json(const Value& value);
Json element_json(const TensorBase& tensor, std::size_t position);

bool is_integer(ElementType type);

}  // namespace mortar::cli
