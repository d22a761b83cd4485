#pragma once

// Vectors of integers, and the members of QuantisedKernels.

#include "fast_cpu/kernels/quantised.hpp"
#include "fast_cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

using Ints = hn::RebindToSigned<Floats>;
using IntVector = hn::Vec<Ints>;
constexpr Ints ints;
/// As many as a vector has floats.
constexpr hn::Rebind<std::uint8_t, Floats> lane_bytes;
constexpr hn::ScalableTag<std::uint8_t> bytes;
constexpr int strip_vectors = strip_columns / lanes;

HWY_INLINE IntVector load_ints(const void* from) {
  return hn::LoadU(ints, static_cast<const std::int32_t*>(from));
}

HWY_INLINE IntVector load_widened(const std::uint8_t* from, Index count = lanes) {
  return hn::PromoteTo(ints, HWY_LIKELY(count == lanes) ? hn::LoadU(lane_bytes, from)
                                                        : hn::LoadN(lane_bytes, from, count));
}

/// The lanes hold 0 to 255.
HWY_INLINE void store_narrowed(IntVector value, std::uint8_t flip, std::uint8_t* to, Index count) {
  const auto narrow = hn::Xor(hn::U8FromU32(hn::BitCast(hn::RebindToUnsigned<Ints>(), value)),
                              hn::Set(lane_bytes, flip));
  if (HWY_LIKELY(count == lanes)) return hn::StoreU(narrow, lane_bytes, to);
  hn::StoreN(narrow, lane_bytes, to, count);
}

/// Only a lone vector may hold fewer than `lanes`.
template <int vectors>
HWY_INLINE void store_narrowed(const IntVector (&values)[vectors], std::uint8_t flip,
                               std::uint8_t* to, Index count) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (vectors == 4) {
    const hn::Repartition<std::int16_t, Ints> halves;
    const auto all = hn::OrderedDemote2To(bytes, hn::OrderedDemote2To(halves, values[0], values[1]),
                                          hn::OrderedDemote2To(halves, values[2], values[3]));
    return hn::StoreU(hn::Xor(all, hn::Set(bytes, flip)), bytes, to);
  }
#endif
  MORTAR_UNROLL
  for (int v = 0; v < vectors; ++v) store_narrowed(values[v], flip, to + v * lanes, count);
}

/// Fetches what lies so many bytes on, which need not exist.
HWY_INLINE void fetch_beyond(const void* from, Index distance) {
  MORTAR_PREFETCH_TO_FIRST_CACHE(
      // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array
      reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(from) + distance));
}

/// NaN becomes `low`. On x86, Max gives its second operand if either is NaN.
HWY_INLINE Vector no_lower(Vector value, Vector low) {
  return HWY_ARCH_X86 && lanes > 1 ? hn::Max(value, low)
                                   : hn::IfThenElse(hn::Gt(value, low), value, low);
}

HWY_INLINE Vector no_higher(Vector value, Vector high) {
  return HWY_ARCH_X86 && lanes > 1 ? hn::Min(value, high)
                                   : hn::IfThenElse(hn::Lt(value, high), value, high);
}

/// A sum with this has no bits left for a fraction, and holds the integer in its low ones.
constexpr float rounding_addend = 12582912.0F;
constexpr std::int32_t rounding_addend_bits = 0x4B400000;

/// Clamps to `steps`, rounds, and adds `rounding_addend`.
HWY_INLINE Vector round_within(Vector value, Interval steps) {
  return hn::Add(no_higher(no_lower(value, splat(steps.lowest)), splat(steps.highest)),
                 splat(rounding_addend));
}

/// The unsigned byte for a number of steps from the zero point.
HWY_INLINE IntVector to_byte(Vector steps, const Quantisation& how) {
  return hn::Add(hn::BitCast(ints, round_within(steps, {how.lowest(), how.highest()})),
                 hn::Set(ints, how.unsigned_zero_point() - rounding_addend_bits));
}

HWY_INLINE Vector steps_of(const std::uint8_t* from, Index count, const Quantisation& how) {
  const IntVector value = hn::Xor(load_widened(from, count), hn::Set(ints, how.flip()));
  return hn::ConvertTo(floats, hn::Sub(value, hn::Set(ints, how.unsigned_zero_point())));
}

constexpr float largest_step = 127;

/// In every lane. As integers, sizes keep their order, and NaN is the largest.
HWY_INLINE Vector largest_size(const float* from, Index count) {
  IntVector sizes = hn::Zero(ints);
  for_each_vector(count, [&](Index at, Index some) MORTAR_LAMBDA {
    sizes = hn::Max(sizes, hn::BitCast(ints, hn::Abs(load(from + at, some))));
  });
  return hn::BitCast(floats, hn::MaxOfLanes(ints, sizes));
}

void quantise(const float* input, std::uint8_t* output, Index count, Quantisation how);
void dequantise(const std::uint8_t* input, float* output, Index count, Quantisation how);
Interval find_interval(const float* input, Index count);
void quantise_blocks(const float* input, Index depth, Index block, int zero_point,
                     BlockRows output);
void rotate(Source input, const float* factors, Target output, Index rows, Index columns);
void find_scales(Source input, float* scales, Index rows, Index columns);
void quantise_rows(Source input, Strided<std::uint8_t> output, const float* scales, Index rows,
                   Index columns);
void copy_bytes(Strided<const std::uint8_t> input, Strided<std::uint8_t> output, Index rows,
                Index columns, std::uint8_t flip);
void total_rows(Strided<const std::uint8_t> input, std::int32_t* totals, Index rows, Index columns);
void finish_sums(const Finishing& job);
void expand(const BlockStrips& weights, Index strips, float* output);
void sum_expanded(Source left, Index rows, const BlockStrips& weights, Index strips, float* sums);

extern const QuantisedKernels quantised_kernels;

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
