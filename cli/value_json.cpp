#include "value_json.hpp"

#include <cmath>
#include <complex>
#include <limits>

#include "support/text.hpp"

namespace mortar::cli {
namespace {

using detail::fail;

Json number_json(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

template <class Part>
Json complex_json(const TensorBase& tensor, std::size_t position) {
  const std::complex<Part> number = tensor.view<std::complex<Part>>().data()[position];
  return Json::object({{"real", number_json(number.real())}, {"imag", number_json(number.imag())}});
}

Json element_json(const TensorBase& tensor, std::size_t position) {
  switch (tensor.type()) {
    case ElementType::string: return tensor.view<std::string>().data()[position];
    case ElementType::boolean: return tensor.view<bool>().data()[position];
    case ElementType::int64: return tensor.view<std::int64_t>().data()[position];
    case ElementType::uint64: return tensor.view<std::uint64_t>().data()[position];
    case ElementType::complex64: return complex_json<float>(tensor, position);
    case ElementType::complex128: return complex_json<double>(tensor, position);
    default: break;
  }
  const double number = tensor.number_at(position);
  return is_integer(tensor.type()) ? Json(static_cast<std::int64_t>(number)) : number_json(number);
}

Json axis_json(const TensorBase& tensor, std::size_t axis, std::size_t& position) {
  if (axis == tensor.shape().rank()) return element_json(tensor, position++);
  Json items = Json::array();
  for (std::int64_t index = 0; index < tensor.shape().begin()[axis]; ++index) {
    items.add(axis_json(tensor, axis + 1, position));
  }
  return items;
}

/// The rows of an empty tensor take no memory, but JSON spells each one out.
double count_empty_rows(const Value& value) {
  double rows = 0;
  if (value.kind() == ValueKind::sequence) {
    for (const Value& item : value.items()) rows += count_empty_rows(item);
  } else if (value.kind() == ValueKind::tensor && value.tensor().size() == 0) {
    for (double level = 1; const std::int64_t size : value.tensor().shape()) rows += level *= size;
  }
  return rows;
}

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

bool is_integer(ElementType type) {
  return to_string(type).find("int") != std::string_view::npos || type == ElementType::boolean;
}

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

Json to_json(const Value& value) {
  constexpr int max_empty_rows = 100'000;
  if (count_empty_rows(value) > max_empty_rows) {
    fail(ErrorCode::limit_exceeded, "cannot write ", describe(value),
         " as JSON: it has more empty rows than the limit of ", max_empty_rows);
  }
  switch (value.kind()) {
    case ValueKind::tensor: {
      std::size_t position = 0;
      return axis_json(value.tensor(), 0, position);
    }
    case ValueKind::sequence: {
      Json items = Json::array();
      for (const Value& item : value.items()) items.add(to_json(item));
      return items;
    }
    case ValueKind::map: {
      const AnyTensor& keys = value.keys();
      Json members = Json::object();
      for (std::size_t position = 0; position < keys.size(); ++position) {
        members.add(keys.is<std::string>() ? keys.as<std::string>()(position)
                                           : std::to_string(keys.as<std::int64_t>()(position)),
                    element_json(value.values(), position));
      }
      return members;
    }
    case ValueKind::none: break;
  }
  return {};
}

}  // namespace mortar::cli
