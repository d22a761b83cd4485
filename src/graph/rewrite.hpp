#pragma once

// Changing parts of a model's protobuf, and leaving the rest byte for byte.

#include <functional>
#include <string>
#include <string_view>

#include "graph/encode.hpp"
#include "model/wire.hpp"

namespace mortar::detail {

inline wire::Reader reader(std::string_view message) { return {message.data(), message.size()}; }

inline std::string_view find_field(std::string_view message, std::uint32_t field) {
  return wire::text_field(reader(message), field);
}

/// Copies a message, passing each string or nested message through `change(field, contents)`.
template <class Change>
std::string rewrite(std::string_view message, const Change& change) {
  std::string result;
  Writer writer(result);
  wire::Reader fields = reader(message);
  for (const char* start = fields.data().data(); fields.next(); start = fields.data().data()) {
    if (fields.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const std::uint32_t field = fields.tag();
      add(writer, field, change(field, wire::view(fields)));
    } else {
      fields.skip();
      result.append(start, fields.data().data());
    }
  }
  return result;
}

enum class Message { model, function, graph, node, attribute, sparse_tensor, tensor };

/// Passes each `wanted` message inside `message`, at any depth, through `change`. The model is one
/// that inspect_model has accepted, which bounds that depth.
std::string rewrite_each(Message wanted, Message kind, std::string_view message,
                         const std::function<std::string(std::string_view)>& change);

}  // namespace mortar::detail
