#pragma once

#include <algorithm>
#include <cstdint>

#include <mortar/tensor_view.hpp>

namespace mortar::detail {

/// Whether the two share memory on the host. A device's addresses may be handles, which say
/// nothing.
inline bool overlap(const TensorBase& first, const TensorBase& second) {
  const auto start = [](const TensorBase& tensor) {
    return reinterpret_cast<std::uintptr_t>(tensor.raw_data());
  };
  return std::max(start(first), start(second)) <
             std::min(start(first) + first.byte_size(), start(second) + second.byte_size()) &&
         first.device().host_accessible() && second.device().host_accessible();
}

}  // namespace mortar::detail
