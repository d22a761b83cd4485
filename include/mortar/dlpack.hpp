#pragma once

#include <mortar/tensor.hpp>

struct DLManagedTensor;

namespace mortar {

/// Shares the tensor's memory. The receiver calls the result's deleter when done.
MORTAR_API DLManagedTensor* to_dlpack(const AnyTensor& tensor);

/// Takes ownership, also when it throws. Contiguous memory is shared; strided host memory is
/// copied.
MORTAR_API AnyTensor from_dlpack(DLManagedTensor* tensor);

}  // namespace mortar
