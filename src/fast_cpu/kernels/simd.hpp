#pragma once

// The build compiles each kernel source once for each instruction set, with MORTAR_ISA as its
// namespace. Only code between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE gets the wider
// instructions, so none can leak into an inline function that the rest of the library shares.

#include <algorithm>
#include <cmath>
#include <limits>

#include <hwy/highway.h>

#include "fast_cpu/kernels/kernels.hpp"
#include "fast_cpu/prefetch.hpp"

#if HWY_COMPILER_MSVC
// It has neither request, and allows any instruction in any function.
#define MORTAR_UNROLL
#define MORTAR_LAMBDA
#else
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define MORTAR_UNROLL _Pragma("GCC unroll 32")
// A lambda gets neither the wider instructions nor inlining unless it asks.
#define MORTAR_LAMBDA HWY_ATTR __attribute__((always_inline))
#endif

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats floats;
constexpr Index lanes = hn::MaxLanes(floats);
constexpr bool has_32_registers = HWY_TARGET == HWY_AVX3 || (HWY_ARCH_ARM_A64 && lanes > 1);

HWY_INLINE Vector splat(float value) { return hn::Set(floats, value); }
HWY_INLINE Vector zero() { return hn::Zero(floats); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(floats, from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, floats, to); }
HWY_INLINE float sum_of(Vector value) { return hn::GetLane(hn::SumOfLanes(floats, value)); }

// These pass a NaN in `value` through. On x86, so do Max and Min with their operands in this order.
HWY_INLINE Vector at_least(Vector value, Vector low) {
  return HWY_ARCH_X86 && lanes > 1 ? hn::Max(low, value)
                                   : hn::IfThenElse(hn::Lt(value, low), low, value);
}

HWY_INLINE Vector at_most(Vector value, Vector high) {
  return HWY_ARCH_X86 && lanes > 1 ? hn::Min(high, value)
                                   : hn::IfThenElse(hn::Gt(value, high), high, value);
}

HWY_INLINE Vector clamp(Vector value, Vector low, Vector high) {
  return at_most(at_least(value, low), high);
}

/// Loads 1 to `lanes` floats and touches no others. The remaining lanes are zero.
HWY_INLINE Vector load(const float* from, Index count) {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_constant_p(count) && count == lanes) return load(from);
  return hn::MaskedLoad(hn::FirstN(floats, count), floats, from);
#else
  if (HWY_LIKELY(count == lanes)) return load(from);
#if HWY_TARGET == HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(floats, count), floats, from);
#else
  float padded[lanes] = {};
  for (Index lane = 0; lane < count && lane < lanes; ++lane) padded[lane] = from[lane];
  return load(padded);
#endif
#endif
}

/// Stores the first 1 to `lanes` floats and touches no others.
HWY_INLINE void store(Vector value, float* to, Index count) {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_constant_p(count) && count == lanes) return store(value, to);
  hn::BlendedStore(value, hn::FirstN(floats, count), floats, to);
#else
  if (HWY_LIKELY(count == lanes)) return store(value, to);
#if HWY_TARGET == HWY_AVX2
  // AVX2's masked store takes dozens of cycles on AMD's processors.
  __m128 rest = _mm256_castps256_ps128(value.raw);
  if ((count & 4) != 0) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(value.raw, 1);
    to += 4;
  }
  if ((count & 2) != 0) {
    _mm_storeu_si64(to, _mm_castps_si128(rest));
    rest = _mm_movehl_ps(rest, rest);
    to += 2;
  }
  if ((count & 1) != 0) _mm_store_ss(to, rest);
#else
  float padded[lanes];
  store(value, padded);
  for (Index lane = 0; lane < count && lane < lanes; ++lane) to[lane] = padded[lane];
#endif
#endif
}

/// How many of `size` floats the vector at `position` covers.
HWY_INLINE Index lanes_at(Index position, Index size) { return std::min(lanes, size - position); }

/// Calls `visit(position, count)` for each vector. The compiler knows the count of the whole ones.
template <typename Visit>
HWY_INLINE void for_each_vector(Index size, const Visit& visit) {
  Index at = 0;
  for (; at + lanes <= size; at += lanes) visit(at, lanes);
  if (at < size) visit(at, size - at);
}

// The members of Kernels, which documents them.
Panels plan_panels(Index depth, Index run, Index columns);
void pack(const Panels& panels, const float* weights, Index depth_stride, Index column_stride,
          const float* scales, float* packed);
void multiply(const Product& product);
void depthwise(const WindowRow* rows, Index count);
void max_pool(const WindowRow& row);
void average_pool(const WindowRow& row);
void winograd_input(const WinogradTiles& tiles, const float* const* rows);
void winograd_output(const WinogradTiles& tiles, const WinogradOutput& output);
void activate(const Epilogue& epilogue, Source input, Target output, Index rows, Index columns);
void combine(Arithmetic arithmetic, Operand left, Operand right, Target output, Index rows,
             Index columns);
void sequence_input(const SequenceTiles& tiles, const float* const* rows);
void sequence_output(const SequenceTiles& tiles, const SequenceOutput& output);
void winograd_filters(const WinogradScheme& scheme, const float* const* taps, float* const* planes,
                      Index size);
void select(Mask mask, Operand chosen, Operand otherwise, Target output, Index rows, Index columns);
void standardise(Operand values, Operand centre, Operand factor, Operand shift, Target output,
                 Index rows, Index columns);
void mix(const float* const* lines, const float* weights, Index count, float* output, Index size);
void softmax(Source input, Target output, Index rows, Index columns, bool zeroes_nan);
void exponentiate(Target values, float* sums, Index rows, Index columns);
void normalise(const NormalisedRows& job, Index rows, Index columns);
void row_sums(const float* input, float divisor, float* output, Index rows, Index columns);
void column_sums(Source input, const float* centres, float divisor, float* output, Index rows,
                 Index columns);
void dot_rows(const float* line, const CachedRows& rows, float* output);
void weigh_rows(const float* weights, const CachedRows& rows, float* output);
void rotate(const float* input, const float* cosines, const float* sines, float* output,
            Index pairs, bool interleaves);
void widen(const void* input, float* output, Index size);
void narrow(const float* input, void* output, Index size);
void copy(Source input, Target output, Index rows, Index columns);
void transpose(Source input, Target output, Index rows, Index columns);
void gather_pixels(const float* input, const Index* sources, float* output, Index pixels,
                   Index channels);
void blend_pixels(const float* upper, const float* lower, float fraction, const Index* sources,
                  const float* fractions, float* output, Index pixels, Index channels);

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
