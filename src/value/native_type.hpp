#pragma once

#include <onnxruntime_c_api.h>

#include <mortar/element_type.hpp>

namespace mortar::detail {

// The runtime added the 2-bit types before float8_e8m0; ONNX numbers them the other way round.
inline ONNXTensorElementDataType to_native(ElementType type) {
  const auto number = static_cast<int>(type);
  return static_cast<ONNXTensorElementDataType>(number < 24    ? number
                                                : number == 24 ? 26
                                                               : number - 1);
}

inline ElementType from_native(ONNXTensorElementDataType type) {
  const auto number = static_cast<int>(type);
  if (number > 26) return ElementType::undefined;
  return static_cast<ElementType>(number < 24 ? number : number == 26 ? 24 : number + 1);
}

}  // namespace mortar::detail
