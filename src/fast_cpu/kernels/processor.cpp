// Highway's own detection lives in its shared library, which the provider would then depend on.

#include "fast_cpu/kernels/processor.hpp"

#include <cstdint>

#include <hwy/base.h>
#include <hwy/x86_cpuid.h>

#include "support/cpuid.hpp"

#if defined(__linux__)
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace mortar::fast_cpu {

#if defined(MORTAR_X64)

// The positions are those of Intel's manual.
Instructions read_instructions() {
  using detail::has_bits;
  constexpr int fma = 12;
  constexpr int f16c = 29;
  const detail::CpuidRegisters basic = detail::read_cpuid(1, 0);
  if (!has_bits(basic.c, fma, f16c)) return {};
  const std::uint32_t saved = detail::saved_registers(basic);
  const detail::CpuidRegisters extended = detail::read_cpuid(7, 0);
  const auto later = extended.a > 0 ? detail::read_cpuid(7, 1) : detail::CpuidRegisters();
  Instructions found;
  found.avx2 = has_bits(saved, 1, 2) && has_bits(extended.b, 3, 5, 8);  // with BMI 1 and 2
  found.avx_vnni = found.avx2 && has_bits(later.a, 4);
  // F, DQ, CD, BW and VL
  found.avx512 = found.avx2 && has_bits(saved, 5, 6, 7) && has_bits(extended.b, 16, 17, 28, 30, 31);
  found.avx512_vnni = found.avx512 && has_bits(extended.c, 11);
  const bool avx512_bf16 = found.avx512_vnni && has_bits(later.a, 5);
  found.fast_avx512_bf16 = avx512_bf16 && hwy::x86::IsAMD();
  // BF16, TILE and INT8. The tiles' inputs are rounded by AVX-512, which a hypervisor may hide.
  found.amx = avx512_bf16 && has_bits(saved, 17, 18) && has_bits(extended.d, 22, 24, 25);
  return found;
}

#else

Instructions read_instructions() {
  Instructions found;
#if defined(__linux__) && HWY_ARCH_ARM_A64
  found.neon_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  found.neon_matrices = (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
#elif defined(__APPLE__)
  const auto has = [](const char* name) {
    int present = 0;
    std::size_t size = sizeof present;
    return sysctlbyname(name, &present, &size, nullptr, 0) == 0 && present != 0;
  };
  found.neon_dot = has("hw.optional.arm.FEAT_DotProd");
  found.neon_matrices = has("hw.optional.arm.FEAT_I8MM");
#endif
  return found;
}

#endif

bool ask_for_tiles() {
#if defined(__linux__) && HWY_ARCH_X86_64
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return true;
#endif
}

}  // namespace mortar::fast_cpu
