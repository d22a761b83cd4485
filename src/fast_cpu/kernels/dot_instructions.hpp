#pragma once

// What each instruction set has for products of bytes. The build defines MORTAR_DOT as one of the
// three below, or not at all. Highway has no target for VNNI without later extensions, nor for
// AVX-VNNI, and GCC copies the sums around its intrinsics, so those are written as assembly.
// MSVC has no assembly, and is given only AVX2 and AVX-VNNI.

#include "fast_cpu/kernels/integers.hpp"

#define MORTAR_DOT_EVEX 1
#define MORTAR_DOT_VEX 2
#define MORTAR_DOT_NEON 3
#ifndef MORTAR_DOT
#define MORTAR_DOT 0
#endif
#define MORTAR_HAS_RUNS (HWY_ARCH_X86 && MORTAR_DOT == 0)

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

constexpr bool has_dot = MORTAR_DOT != 0;
/// Arm's instruction takes both sides as signed.
constexpr bool dots_unsigned = has_dot && MORTAR_DOT != MORTAR_DOT_NEON;
constexpr hn::Repartition<std::int16_t, Ints> shorts;
constexpr hn::Repartition<std::int8_t, Ints> signed_bytes;

/// The same four bytes in every lane.
HWY_INLINE IntVector repeat_quad(const void* from) {
  std::int32_t value = 0;
  hwy::CopyBytes<quad>(static_cast<const std::byte*>(from), &value);
  return hn::Set(ints, value);
}

/// Adds the four products in each lane.
HWY_INLINE IntVector dot(IntVector sums, [[maybe_unused]] IntVector unsigned_side,
                         [[maybe_unused]] IntVector signed_side) {
#if MORTAR_DOT == MORTAR_DOT_EVEX
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(unsigned_side.raw), "v"(signed_side.raw));
#elif MORTAR_DOT == MORTAR_DOT_VEX && HWY_COMPILER_MSVC
  sums.raw = _mm256_dpbusd_avx_epi32(sums.raw, unsigned_side.raw, signed_side.raw);
#elif MORTAR_DOT == MORTAR_DOT_VEX
  asm("%{vex%} vpdpbusd %2, %1, %0"
      : "+x"(sums.raw)
      : "x"(unsigned_side.raw), "x"(signed_side.raw));
#elif MORTAR_DOT == MORTAR_DOT_NEON && defined(__ARM_FEATURE_DOTPROD)
  asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums.raw) : "w"(unsigned_side.raw), "w"(signed_side.raw));
#elif MORTAR_DOT == MORTAR_DOT_NEON
  // GNU's assembler takes the extension only with ARMv8.2. The setting lasts for the rest of the
  // file, so it names a version with all that a processor without the dot product may have.
  asm(".arch armv8.4-a+fp16+crypto\n\tsdot %0.4s, %1.16b, %2.16b"
      : "+w"(sums.raw)
      : "w"(unsigned_side.raw), "w"(signed_side.raw));
#endif
  return sums;
}

/// Sums of two products, in 16 bits. The caller sees to it that they fit.
HWY_INLINE auto pair_products(IntVector unsigned_side, IntVector signed_side) {
  return hn::SatWidenMulPairwiseAdd(shorts, hn::BitCast(bytes, unsigned_side),
                                    hn::BitCast(signed_bytes, signed_side));
}

HWY_INLINE IntVector widen_pairs(hn::Vec<decltype(shorts)> pairs) {
  return hn::WidenMulPairwiseAdd(ints, pairs, hn::Set(shorts, 1));
}

/// Adds lanes of 32 bits, or of 16. Left to itself, GCC puts off a tile's additions and spills
/// their terms, or copies each sum.
template <typename Lanes>
HWY_INLINE IntVector add_in_place(IntVector sums, Lanes terms) {
#if HWY_ARCH_X86 && !HWY_COMPILER_MSVC
  // NOLINTNEXTLINE(bugprone-branch-clone): it does not read the assembly
  if constexpr (std::is_same_v<Lanes, IntVector>) {
    asm volatile("vpaddd %1, %0, %0" : "+v"(sums.raw) : "v"(terms.raw));
  } else {
    asm volatile("vpaddw %1, %0, %0" : "+v"(sums.raw) : "v"(terms.raw));
  }
  return sums;
#else
  return hn::BitCast(ints, hn::Add(hn::BitCast(hn::DFromV<Lanes>(), sums), terms));
#endif
}

/// Keeps the compiler from loading the value again for each use, when registers are scarce.
HWY_INLINE IntVector in_register(IntVector value) {
#if HWY_TARGET == HWY_AVX2 && !HWY_COMPILER_MSVC
  asm("" : "+x"(value.raw));
#endif
  return value;
}

/// Keeps GCC from working out every offset from it beforehand, and spilling them.
HWY_INLINE const std::uint8_t* in_own_register(const std::uint8_t* pointer) {
#if !HWY_COMPILER_MSVC
  asm("" : "+r"(pointer));
#endif
  return pointer;
}

/// Spreads the fetching of some bytes over a number of steps.
class Lookahead {
 public:
  HWY_INLINE Lookahead(std::span<const std::byte> ahead, Index steps)
      : next_(ahead.data()), step_(std::min(std::ssize(ahead) / steps, strip_line)) {}

  HWY_INLINE void fetch() {
    MORTAR_PREFETCH(next_);
    next_ += step_;
  }

 private:
  const std::byte* next_;
  Index step_;
};

void sum_bytes(const Dots& dots);
void sum_bfloats(const Dots& dots);
void to_bfloats(Source input, Strided<std::uint8_t> output, Index rows, Index columns, Index size);
void sum_blocks(const BlockDots& dots);
void sum_runs(const Dots& dots);
extern const RunKernels run_kernels;

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
