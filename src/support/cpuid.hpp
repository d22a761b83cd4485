#pragma once

// What an x64 processor says of itself, with any compiler. The provider plug-in uses it too.

// Arm64EC defines _M_X64 as well, for code that runs on Arm.
#if (defined(__x86_64__) || defined(_M_X64)) && !defined(_M_ARM64EC)
#define MORTAR_X64

#if defined(_MSC_VER)
#include <intrin.h>
#else
#include <cpuid.h>
#endif

#include <cstdint>

namespace mortar::detail {

struct CpuidRegisters {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  std::uint32_t d = 0;
};

/// All zero for a leaf that the processor lacks.
inline CpuidRegisters read_cpuid(std::uint32_t leaf, std::uint32_t subleaf) {
#if defined(_MSC_VER)
  const auto ask = [subleaf](std::uint32_t asked) {
    int found[4] = {};
    __cpuidex(found, static_cast<int>(asked), static_cast<int>(subleaf));
    return CpuidRegisters{
        static_cast<std::uint32_t>(found[0]), static_cast<std::uint32_t>(found[1]),
        static_cast<std::uint32_t>(found[2]), static_cast<std::uint32_t>(found[3])};
  };
  // The first leaf of each range names the last.
  return leaf <= ask(leaf & 0x80000000U).a ? ask(leaf) : CpuidRegisters();
#else
  CpuidRegisters found;
  __get_cpuid_count(leaf, subleaf, &found.a, &found.b, &found.c, &found.d);
  return found;
#endif
}

template <typename... Positions>
constexpr bool has_bits(std::uint32_t bits, Positions... positions) {
  return (((bits >> positions & 1) != 0) && ...);
}

/// The kinds of registers that the system saves, as the bits of XCR0. `basic` is leaf 1.
inline std::uint32_t saved_registers(const CpuidRegisters& basic) {
  constexpr int osxsave = 27;
  if (!has_bits(basic.c, osxsave)) return 0;
#if defined(_MSC_VER) && !defined(__clang__)
  return static_cast<std::uint32_t>(_xgetbv(0));
#else
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

}  // namespace mortar::detail

#endif
