#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include <mortar/export.hpp>

namespace mortar {

/// The numbers are those of ONNX's TensorProto.DataType.
enum class ElementType {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  complex64 = 14,
  complex128 = 15,
  bfloat16 = 16,
  float8_e4m3fn = 17,
  float8_e4m3fnuz = 18,
  float8_e5m2 = 19,
  float8_e5m2fnuz = 20,
  uint4 = 21,
  int4 = 22,
  float4_e2m1 = 23,
  float8_e8m0 = 24,
  uint2 = 25,
  int2 = 26,
};

/// NumPy's name where there is one: "float32", "bool", "float8_e5m2".
MORTAR_API std::string_view to_string(ElementType type) noexcept;

/// The width of one element. Zero for strings and for `undefined`.
MORTAR_API int bit_width(ElementType type) noexcept;

namespace detail {
MORTAR_API float decode_small(ElementType type, unsigned bits) noexcept;
MORTAR_API unsigned encode_small(ElementType type, float value) noexcept;
}  // namespace detail

/// A 16- or 8-bit float. Conversion rounds to nearest even; 8-bit kinds saturate, as ONNX's Cast
/// does. It is never implicit, so bit patterns and numbers cannot be confused.
template <ElementType Type, class Bits>
class SmallFloat {
 public:
  static constexpr ElementType element_type = Type;

  SmallFloat() = default;
  explicit SmallFloat(float value) : bits_(static_cast<Bits>(detail::encode_small(Type, value))) {}
  explicit operator float() const { return detail::decode_small(Type, bits_); }

  static constexpr SmallFloat from_bits(Bits bits) {
    SmallFloat value;
    value.bits_ = bits;
    return value;
  }
  constexpr Bits bits() const { return bits_; }

 private:
  Bits bits_ = 0;
};

using Float16 = SmallFloat<ElementType::float16, std::uint16_t>;
using BFloat16 = SmallFloat<ElementType::bfloat16, std::uint16_t>;
using Float8E4M3FN = SmallFloat<ElementType::float8_e4m3fn, std::uint8_t>;
using Float8E4M3FNUZ = SmallFloat<ElementType::float8_e4m3fnuz, std::uint8_t>;
using Float8E5M2 = SmallFloat<ElementType::float8_e5m2, std::uint8_t>;
using Float8E5M2FNUZ = SmallFloat<ElementType::float8_e5m2fnuz, std::uint8_t>;
using Float8E8M0 = SmallFloat<ElementType::float8_e8m0, std::uint8_t>;

/// One byte of 4- or 2-bit elements, the first in the low bits. A tensor of these counts its size
/// in elements and hands out its data in bytes. Numbers out of range saturate.
template <ElementType Type, int Width, class Number>
struct Packed {
  static constexpr ElementType element_type = Type;
  static constexpr int lanes = 8 / Width;

  std::uint8_t bits = 0;

  Number get(int lane) const {
    return static_cast<Number>(detail::decode_small(Type, (bits >> (lane * Width)) & mask));
  }
  void set(int lane, Number value) {
    const unsigned code = detail::encode_small(Type, static_cast<float>(value));
    bits = static_cast<std::uint8_t>((bits & ~(mask << (lane * Width))) | code << (lane * Width));
  }

 private:
  static constexpr unsigned mask = (1U << Width) - 1;
};

using Int4x2 = Packed<ElementType::int4, 4, int>;
using UInt4x2 = Packed<ElementType::uint4, 4, int>;
using Float4x2 = Packed<ElementType::float4_e2m1, 4, float>;
using Int2x4 = Packed<ElementType::int2, 2, int>;
using UInt2x4 = Packed<ElementType::uint2, 2, int>;

namespace detail {
template <class T>
constexpr ElementType find_element_type() {
  using enum ElementType;
  if constexpr (requires { T::element_type; }) {
    return T::element_type;
  } else if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_same_v<T, char> || std::is_same_v<T, wchar_t>) {
    return undefined;  // their sign or size depends on the platform
  } else if constexpr (std::is_integral_v<T>) {
    constexpr bool is_signed = std::is_signed_v<T>;
    switch (sizeof(T)) {
      case 1: return is_signed ? int8 : uint8;
      case 2: return is_signed ? int16 : uint16;
      case 4: return is_signed ? int32 : uint32;
      case 8: return is_signed ? int64 : uint64;
      default: return undefined;
    }
  } else {
    return std::is_same_v<T, float>                  ? float32
           : std::is_same_v<T, double>               ? float64
           : std::is_same_v<T, std::string>          ? string
           : std::is_same_v<T, std::complex<float>>  ? complex64
           : std::is_same_v<T, std::complex<double>> ? complex128
                                                     : undefined;
  }
}
}  // namespace detail

template <class T>
inline constexpr ElementType element_type_of = detail::find_element_type<std::remove_const_t<T>>();

/// A C++ type that a tensor can hold.
template <class T>
concept Element = element_type_of<T> != ElementType::undefined;

}  // namespace mortar
