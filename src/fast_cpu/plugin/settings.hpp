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
  Precision precision = Precision::exact;  ///< as asked for
};

const char* name_of(Precision precision);

/// Why this processor has nothing to gain from the precision that is asked for, or null.
const char* why_precision_is_idle(const Settings& settings);

/// Throws std::invalid_argument, naming the choices, for a value that cannot be followed.
Settings read_settings(Runtime runtime, const OrtSessionOptions* options);

}  // namespace mortar::fast_cpu
