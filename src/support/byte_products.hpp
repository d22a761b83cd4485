#pragma once

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <string_view>

namespace mortar::detail {

/// Whether ONNX Runtime sums pairs of uint8 × int8 products in 16 bits here, which can overflow.
/// It does on x64, unless the widest vectors that it uses have VNNI.
inline bool byte_products_can_saturate() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512bw")) return !__builtin_cpu_supports("avx512vnni");
  constexpr unsigned avx_vnni = 1U << 4;
  unsigned features = 0;
  unsigned unused = 0;
  return !__builtin_cpu_supports("avx2") ||
         __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) == 0 ||
         (features & avx_vnni) == 0;
#elif defined(_M_X64)
  return true;
#else
  return false;
#endif
}

/// Whether an operator, with or without its domain, is one that sums such products.
inline bool multiplies_bytes(std::string_view type) {
  constexpr std::array<std::string_view, 8> types{"DynamicQuantizeLSTM", "DynamicQuantizeMatMul",
                                                  "MatMulInteger",       "MatMulIntegerToFloat",
                                                  "QAttention",          "QGemm",
                                                  "QLinearConv",         "QLinearMatMul"};
  return std::ranges::count(types, type.substr(type.rfind(':') + 1)) > 0;
}

}  // namespace mortar::detail
