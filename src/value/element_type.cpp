#include <mortar/element_type.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace mortar {
namespace {

struct TypeFacts {
  std::string_view name;
  int bits;
};

// In the order of ElementType's values.
constexpr std::array<TypeFacts, 27> type_facts{{
    {"undefined", 0},
    {"float32", 32},
    {"uint8", 8},
    {"int8", 8},
    {"uint16", 16},
    {"int16", 16},
    {"int32", 32},
    {"int64", 64},
    {"string", 0},
    {"bool", 8},
    {"float16", 16},
    {"float64", 64},
    {"uint32", 32},
    {"uint64", 64},
    {"complex64", 64},
    {"complex128", 128},
    {"bfloat16", 16},
    {"float8_e4m3fn", 8},
    {"float8_e4m3fnuz", 8},
    {"float8_e5m2", 8},
    {"float8_e5m2fnuz", 8},
    {"uint4", 4},
    {"int4", 4},
    {"float4_e2m1", 4},
    {"float8_e8m0", 8},
    {"uint2", 2},
    {"int2", 2},
}};

const TypeFacts& facts_of(ElementType type) {
  const auto index = static_cast<std::size_t>(type);
  return type_facts[index < type_facts.size() ? index : 0];
}

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// A sign bit, an exponent and a fraction. The kinds differ in their special values.
struct FloatFormat {
  int fraction_bits;
  int bias;
  unsigned sign;
  unsigned largest;  ///< The code of the largest finite value.
  unsigned nan;      ///< Equal to `sign` in the kinds that have no negative zero.
  bool has_infinity;
  bool saturates;
};

FloatFormat format_of(ElementType type) {
  switch (type) {
    case ElementType::float16: return {10, 15, 0x8000, 0x7BFF, 0x7E00, true, false};
    case ElementType::bfloat16: return {7, 127, 0x8000, 0x7F7F, 0x7FC0, true, false};
    case ElementType::float8_e4m3fn: return {3, 7, 0x80, 0x7E, 0x7F, false, true};
    case ElementType::float8_e4m3fnuz: return {3, 8, 0x80, 0x7F, 0x80, false, true};
    case ElementType::float8_e5m2: return {2, 15, 0x80, 0x7B, 0x7E, true, true};
    case ElementType::float8_e5m2fnuz: return {2, 16, 0x80, 0x7F, 0x80, false, true};
    default: return {1, 1, 0x8, 0x7, 0x7, false, true};  // float4_e2m1, which has no NaN
  }
}

float decode_float(const FloatFormat& format, unsigned bits) {
  if (bits == format.sign && format.nan == format.sign) return not_a_number;
  const unsigned code = bits & (format.sign - 1);
  float magnitude = not_a_number;
  if (code <= format.largest) {
    const unsigned one = 1U << format.fraction_bits;
    const auto exponent = static_cast<int>(code / one);
    const unsigned significand = code % one + (exponent > 0 ? one : 0);
    magnitude = std::ldexp(static_cast<float>(significand),
                           std::max(exponent, 1) - format.bias - format.fraction_bits);
  } else if (format.has_infinity && code == format.largest + 1) {
    magnitude = std::numeric_limits<float>::infinity();
  }
  return (bits & format.sign) != 0 ? -magnitude : magnitude;
}

unsigned encode_float(const FloatFormat& format, float value) {
  if (std::isnan(value)) return format.nan;
  const unsigned overflow = format.saturates ? format.largest : format.largest + 1;
  unsigned code = overflow;
  if (std::isfinite(value)) {
    const int lowest = 1 - format.bias;
    const int exponent = value == 0 ? lowest : std::max(std::ilogb(value), lowest);
    // A significand that rounds up to the next power of two carries into the exponent.
    const auto significand = static_cast<unsigned>(
        std::nearbyint(std::ldexp(std::fabs(double{value}), format.fraction_bits - exponent)));
    const auto base = static_cast<unsigned>(exponent - lowest) << format.fraction_bits;
    code = std::min(base + significand, overflow);
  }
  const bool signed_zero_is_nan = code == 0 && format.nan == format.sign;
  return std::signbit(value) && !signed_zero_is_nan ? code | format.sign : code;
}

bool is_signed_integer(ElementType type) {
  return type == ElementType::int4 || type == ElementType::int2;
}

bool is_integer(ElementType type) {
  return is_signed_integer(type) || type == ElementType::uint4 || type == ElementType::uint2;
}

}  // namespace

std::string_view to_string(ElementType type) noexcept { return facts_of(type).name; }

int bit_width(ElementType type) noexcept { return facts_of(type).bits; }

float detail::decode_small(ElementType type, unsigned bits) noexcept {
  if (is_integer(type)) {
    const int range = 1 << bit_width(type);
    const auto value = static_cast<int>(bits);
    return static_cast<float>(is_signed_integer(type) && value >= range / 2 ? value - range
                                                                            : value);
  }
  if (type == ElementType::float8_e8m0) {
    return bits == 0xFF ? not_a_number : std::ldexp(1.0F, static_cast<int>(bits) - 127);
  }
  return decode_float(format_of(type), bits);
}

unsigned detail::encode_small(ElementType type, float value) noexcept {
  if (is_integer(type)) {
    const int range = 1 << bit_width(type);
    const int lowest = is_signed_integer(type) ? -range / 2 : 0;
    const float clamped = std::fmin(std::fmax(value, static_cast<float>(lowest)),
                                    static_cast<float>(lowest + range - 1));
    return static_cast<unsigned>(std::lrint(clamped) & (range - 1));
  }
  if (type == ElementType::float8_e8m0) {  // powers of two only
    if (std::isnan(value)) return 0xFF;
    const double nearest = std::floor(std::log2(std::fabs(double{value}) * 4 / 3));
    return static_cast<unsigned>(std::clamp(nearest + 127, 0.0, 254.0));
  }
  return encode_float(format_of(type), value);
}

}  // namespace mortar
