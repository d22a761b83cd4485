#include "value_json.hpp"

#include <cmath>
#include <complex>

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

}  // namespace

bool is_integer(ElementType type) {
  return to_string(type).find("int") != std::string_view::npos || type == ElementType::boolean;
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
