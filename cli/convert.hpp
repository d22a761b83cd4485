#pragma once

#include <mortar/tensor.hpp>

namespace mortar::cli {

/// Converts numbers to a real element type. Throws if an integer type cannot hold one exactly.
AnyTensor convert(const TensorBase& numbers, ElementType type);

}  // namespace mortar::cli
