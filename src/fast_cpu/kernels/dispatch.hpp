#pragma once

#include <string_view>
#include <vector>

#include "fast_cpu/kernels/kernels.hpp"

namespace mortar::fast_cpu {

/// The kernels that this processor can run, fastest first. The last are the portable ones.
std::vector<const Kernels*> supported_kernels();

/// Whether the two give the same sums for some random bytes. AMX is chosen only if it agrees with
/// VNNI.
bool agree(const DotKernels& first, const DotKernels& second);

/// Throws std::invalid_argument, naming the choices, if this processor has no such kernels.
const Kernels& kernels_named(std::string_view name);

}  // namespace mortar::fast_cpu
