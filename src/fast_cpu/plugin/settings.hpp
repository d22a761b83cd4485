#pragma once

#include "fast_cpu/graph/partition.hpp"
#include "fast_cpu/kernels/kernels.hpp"
#include "fast_cpu/plugin/runtime.hpp"

namespace mortar::fast_cpu {

/// What a session's options ask of the provider.
struct Settings {
  const Kernels* kernels = nullptr;  ///< null if none here would beat the runtime's
  Taking taking = Taking::faster;
  bool flushes_denormals = false;
};

/// Throws std::invalid_argument, naming the choices, for a value that cannot be followed.
Settings read_settings(Runtime runtime, const OrtSessionOptions* options);

}  // namespace mortar::fast_cpu
