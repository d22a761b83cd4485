#include "fast_cpu/types.hpp"

#include <algorithm>
#include <array>

namespace mortar::fast_cpu {

namespace {

struct Facts {
  Type type = Type::other;
  std::string_view name;
  Index bits = 0;
};

constexpr std::array<Facts, 23> by_number = [] {
  std::array<Facts, 23> table;
  table.fill({Type::other, "a type that fast-cpu lacks", 0});
  for (const Facts& facts : {Facts{Type::float32, "float32", 32},
                             {Type::uint8, "uint8", 8},
                             {Type::int8, "int8", 8},
                             {Type::int32, "int32", 32},
                             {Type::int64, "int64", 64},
                             {Type::boolean, "bool", 8},
                             {Type::float16, "float16", 16},
                             {Type::bfloat16, "bfloat16", 16},
                             {Type::uint4, "uint4", 4},
                             {Type::int4, "int4", 4}}) {
    table[static_cast<int>(facts.type)] = facts;
  }
  return table;
}();

}  // namespace

Type type_from_onnx(Index number) {
  return Range{0, std::ssize(by_number)}.contains(number) ? by_number[number].type : Type::other;
}

std::string_view name_of(Type type) { return by_number[static_cast<int>(type)].name; }

Index bits_of(Type type) { return by_number[static_cast<int>(type)].bits; }

}  // namespace mortar::fast_cpu
