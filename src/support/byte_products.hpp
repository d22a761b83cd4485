#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

#include "support/cpuid.hpp"

namespace mortar::detail {

/// Whether ONNX Runtime sums pairs of uint8 × int8 products in 16 bits here, which can overflow.
/// It does on x64, unless the widest vectors that it uses have VNNI.
inline bool byte_products_can_saturate() {
#if defined(MORTAR_X64)
  // A virtual machine takes many microseconds to answer. Threads that race to be first agree.
  enum Verdict : std::uint8_t { unasked, can, cannot };
  static constinit std::atomic<Verdict> verdict = unasked;
  if (verdict == unasked) {
    const std::uint32_t saved = saved_registers(read_cpuid(1, 0));
    const CpuidRegisters extended = read_cpuid(7, 0);
    const bool avx2 = has_bits(saved, 1, 2) && has_bits(extended.b, 5);
    const bool avx512_bw = avx2 && has_bits(saved, 5, 6, 7) && has_bits(extended.b, 30);
    const bool avx_vnni = avx2 && extended.a > 0 && has_bits(read_cpuid(7, 1).a, 4);
    verdict = (avx512_bw ? has_bits(extended.c, 11) : avx_vnni) ? cannot : can;
  }
  return verdict == can;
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
