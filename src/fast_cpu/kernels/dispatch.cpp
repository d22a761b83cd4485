#include "fast_cpu/kernels/dispatch.hpp"

#include <stdexcept>
#include <string>

namespace mortar::fast_cpu {

extern const Kernels avx512_kernels;
extern const Kernels avx2_kernels;
extern const Kernels neon_kernels;
extern const Kernels portable_kernels;

// Highway's own detection lives in its shared library, which the provider would then depend on.
std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> supported;
#if defined(MORTAR_X86_KERNELS)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (avx2 && avx512) supported.push_back(&avx512_kernels);
  if (avx2) supported.push_back(&avx2_kernels);
#elif defined(MORTAR_NEON_KERNELS)
  supported.push_back(&neon_kernels);
#endif
  supported.push_back(&portable_kernels);
  return supported;
}

const Kernels& kernels_named(std::string_view name) {
  std::string choices;
  for (const Kernels* kernels : supported_kernels()) {
    if (kernels->name == name) return *kernels;
    if (!choices.empty()) choices += ", ";
    choices += kernels->name;
  }
  throw std::invalid_argument("the instruction set \"" + std::string(name) +
                              "\" is not one that this processor supports: " + choices);
}

}  // namespace mortar::fast_cpu
