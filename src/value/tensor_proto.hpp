#pragma once

#include <cstdint>
#include <vector>

#include <mortar/tensor.hpp>

#include "model/wire.hpp"

namespace mortar::detail {

/// Reads ONNX's TensorProto. Throws Error, or one of protozero's exceptions.
AnyTensor read_tensor_proto(wire::Reader message);

/// Appends the numbers of the current field, which is a repeated varint, packed or not.
void read_varints(wire::Reader& message, std::vector<std::int64_t>& numbers);

}  // namespace mortar::detail
