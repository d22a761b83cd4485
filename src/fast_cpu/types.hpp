#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "fast_cpu/basics.hpp"

namespace mortar::fast_cpu {

/// Numbered as in ONNX.
enum class Type : std::uint8_t {
  other = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  bfloat16 = 16,
  uint4 = 21,
  int4 = 22,
};

/// `other` for a type that the engine does not know.
Type type_from_onnx(Index number);
std::string_view name_of(Type type);
Index bits_of(Type type);
inline Index bytes_of(Type type, Index count = 1) { return divide_up(bits_of(type) * count, 8); }

/// Elements that stay where they are for as long as this is held.
using Bytes = std::shared_ptr<const std::byte>;

/// Calls `visit` with a zero of the C++ type, for the types that C++ can calculate with.
template <typename Visit>
decltype(auto) with_type(Type type, const Visit& visit) {
  switch (type) {
    case Type::float32: return visit(float{});
    case Type::uint8: return visit(std::uint8_t{});
    case Type::int8: return visit(std::int8_t{});
    case Type::int32: return visit(std::int32_t{});
    case Type::int64: return visit(std::int64_t{});
    case Type::boolean: return visit(bool{});
    default: throw std::logic_error("no arithmetic on " + std::string(name_of(type)));
  }
}

/// Calls `visit` with an unsigned zero as wide as the type, for code that only moves elements.
template <typename Visit>
decltype(auto) with_width(Type type, const Visit& visit) {
  switch (bits_of(type)) {
    case 8: return visit(std::uint8_t{});
    case 16: return visit(std::uint16_t{});
    case 32: return visit(std::uint32_t{});
    case 64: return visit(std::uint64_t{});
    default: throw std::logic_error("cannot address " + std::string(name_of(type)));
  }
}

}  // namespace mortar::fast_cpu
