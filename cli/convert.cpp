#include "convert.hpp"

#include <cmath>
#include <limits>

#include "support/text.hpp"
#include "value_json.hpp"

namespace mortar::cli {
namespace {

using detail::fail;

template <class T>
T to_element(double number) {
  if constexpr (std::is_integral_v<T>) {
    // The upper bound is exclusive because 2^63 - 1 has no double.
    const double end = std::ldexp(1.0, std::numeric_limits<T>::digits);
    const bool fits = number >= static_cast<double>(std::numeric_limits<T>::min()) && number < end;
    if (fits && number == std::trunc(number)) return static_cast<T>(number);
    return T();
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(number);
  } else {
    return T(static_cast<float>(number));
  }
}

template <class T>
bool fill_if(AnyTensor& target, const TensorBase& numbers) {
  if (!target.is<T>()) return false;
  const std::span<T> elements = target.as<T>().data();
  for (std::size_t position = 0; position < numbers.size(); ++position) {
    const double number = numbers.number_at(position);
    if constexpr (requires { T::lanes; }) {
      using Number = decltype(T().get(0));
      elements[position / T::lanes].set(position % T::lanes, to_element<Number>(number));
    } else {
      elements[position] = to_element<T>(number);
    }
  }
  return true;
}

template <class... Types>
bool fill(AnyTensor& target, const TensorBase& numbers) {
  return (fill_if<Types>(target, numbers) || ...);
}

}  // namespace

AnyTensor convert(const TensorBase& numbers, ElementType type) {
  AnyTensor result(type, numbers.shape());
  const bool filled =
      fill<float, double, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
           std::uint16_t, std::uint32_t, std::uint64_t, Float16, BFloat16, Float8E4M3FN,
           Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ, Float8E8M0, Int4x2, UInt4x2, Float4x2,
           Int2x4, UInt2x4>(result, numbers);
  if (!filled) fail(ErrorCode::unsupported, type, " elements must come from a .npy or .pb file");
  for (std::size_t position = 0; position < numbers.size(); ++position) {
    const double given = numbers.number_at(position);
    const double kept = result.number_at(position);
    if (is_integer(type) ? kept != given : std::isfinite(given) && !std::isfinite(kept)) {
      std::string text = element_json(numbers, position).line();
      text.pop_back();
      fail(ErrorCode::invalid_data, type, " cannot hold ", text, " (element ", position, ')');
    }
  }
  return result;
}

}  // namespace mortar::cli
