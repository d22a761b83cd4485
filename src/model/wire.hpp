#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "model/fields.hpp"

/// Shorthand for reading protobuf. Switching on `tag_and_type()` skips a field of the wrong kind,
/// where protozero's getters would assert.
namespace mortar::detail::wire {

using Reader = protozero::pbf_reader;

constexpr std::uint32_t varint(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}

constexpr std::uint32_t bytes(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

constexpr std::uint32_t fixed32(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed32);
}

constexpr std::uint32_t fixed64(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed64);
}

inline std::string_view view(Reader& message) {
  const protozero::data_view data = message.get_view();
  return {data.data(), data.size()};
}

/// The first string or message with that number. Empty if there is none.
inline std::string_view text_field(Reader message, std::uint32_t field) {
  return message.next(field, protozero::pbf_wire_type::length_delimited) ? view(message) : "";
}

}  // namespace mortar::detail::wire
