// Highway's own detection lives in its shared library, which the provider would then depend on.

#include "fast_cpu/kernels/processor.hpp"

#include <array>
#include <cstdint>

#include <hwy/base.h>
#include <hwy/x86_cpuid.h>

#if defined(__linux__)
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace mortar::fast_cpu {

#if HWY_ARCH_X86_64

namespace {

struct Registers {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  std::uint32_t d = 0;
};

Registers cpuid(std::uint32_t leaf, std::uint32_t subleaf) {
  std::array<std::uint32_t, 4> found{};
  if (leaf <= hwy::x86::MaxLevel()) hwy::x86::Cpuid(leaf, subleaf, found.data());
  return {found[0], found[1], found[2], found[3]};
}

template <typename... Positions>
bool has(std::uint32_t bits, Positions... positions) {
  return (hwy::x86::IsBitSet(bits, positions) && ...);
}

/// The kinds of registers that the system saves.
std::uint32_t saved_registers() {
#if HWY_COMPILER_MSVC
  return static_cast<std::uint32_t>(_xgetbv(0));
#else
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

}  // namespace

// The positions are those of Intel's manual.
Instructions read_instructions() {
  constexpr int fma = 12;
  constexpr int osxsave = 27;
  constexpr int f16c = 29;
  const Registers basic = cpuid(1, 0);
  if (!has(basic.c, fma, osxsave, f16c)) return {};
  const std::uint32_t saved = saved_registers();
  const Registers extended = cpuid(7, 0);
  const Registers later = extended.a > 0 ? cpuid(7, 1) : Registers();
  Instructions found;
  found.avx2 = has(saved, 1, 2) && has(extended.b, 3, 5, 8);  // with BMI 1 and 2
  found.avx_vnni = found.avx2 && has(later.a, 4);
  // F, DQ, CD, BW and VL
  found.avx512 = found.avx2 && has(saved, 5, 6, 7) && has(extended.b, 16, 17, 28, 30, 31);
  found.avx512_vnni = found.avx512 && has(extended.c, 11);
  found.fast_avx512_bf16 = found.avx512_vnni && has(later.a, 5) && hwy::x86::IsAMD();
  // BF16, TILE and INT8
  found.amx = found.avx512_vnni && has(saved, 17, 18) && has(extended.d, 22, 24, 25);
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
