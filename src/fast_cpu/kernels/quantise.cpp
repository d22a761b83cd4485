// Between floats and bytes.

#include <cstring>

#include "fast_cpu/kernels/integers.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

/// Rows of at least one vector, whose last overlaps the one before.
template <typename Bytes>
HWY_INLINE void copy_rows(Bytes tag, Strided<const std::uint8_t> input,
                          Strided<std::uint8_t> output, Index rows, Index columns,
                          std::uint8_t flip) {
  constexpr Index size = hn::MaxLanes(Bytes());
  if constexpr (size > 1) {
    if (columns < size) return copy_rows(hn::Half<Bytes>(), input, output, rows, columns, flip);
  }
  const auto flipped = hn::Set(tag, flip);
  const Index last = columns - size;
  for (Index row = 0; row < rows; ++row) {
    const std::uint8_t* from = input.row(row);
    std::uint8_t* to = output.row(row);
    for (Index at = 0; at < last; at += size) {
      hn::StoreU(hn::Xor(hn::LoadU(tag, from + at), flipped), tag, to + at);
    }
    hn::StoreU(hn::Xor(hn::LoadU(tag, from + last), flipped), tag, to + last);
  }
}

}  // namespace

void quantise(const float* input, std::uint8_t* output, Index count, Quantisation how) {
  for_each_vector(count, [&](Index at, Index some) MORTAR_LAMBDA {
    const Vector steps = hn::Div(load(input + at, some), splat(how.scale));
    store_narrowed(to_byte(steps, how), how.flip(), output + at, some);
  });
}

void dequantise(const std::uint8_t* input, float* output, Index count, Quantisation how) {
  for_each_vector(count, [&](Index at, Index some) MORTAR_LAMBDA {
    store(hn::Mul(steps_of(input + at, some, how), splat(how.scale)), output + at, some);
  });
}

Interval find_interval(const float* input, Index count) {
  constexpr int chains = 4;
  Vector lowest[chains];
  Vector highest[chains];
  MORTAR_UNROLL
  for (int chain = 0; chain < chains; ++chain) lowest[chain] = highest[chain] = zero();
  const auto take = [&](int chain, Vector value) MORTAR_LAMBDA {
    lowest[chain] = no_higher(value, lowest[chain]);
    highest[chain] = no_lower(value, highest[chain]);
  };
  Index at = 0;
  for (; at + chains * lanes <= count; at += chains * lanes) {
    MORTAR_UNROLL
    for (int chain = 0; chain < chains; ++chain) take(chain, load(input + at + chain * lanes));
  }
  for (; at < count; at += lanes) take(0, load(input + at, lanes_at(at, count)));
  MORTAR_UNROLL
  for (int chain = 1; chain < chains; ++chain) {
    take(0, lowest[chain]);
    take(0, highest[chain]);
  }
  return {hn::ReduceMin(floats, lowest[0]), hn::ReduceMax(floats, highest[0])};
}

void quantise_blocks(const float* input, Index depth, Index block, int zero_point,
                     BlockRows output) {
  for (Index first = 0; first < depth; first += block) {
    const float* from = input + first;
    const Index count = std::min(block, depth - first);
    const Vector largest = largest_size(from, count);
    const Vector factor =
        hn::IfThenElseZero(hn::Gt(largest, splat(1e-36F)), hn::Div(splat(largest_step), largest));
    auto* to = reinterpret_cast<std::uint8_t*>(output.bytes + first);
    if (count < block) std::memset(to + count, 0, block - count);
    IntVector total = hn::Zero(ints);
    for_each_vector(count, [&](Index at, Index some) MORTAR_LAMBDA {
      const Vector rounded =
          hn::Add(hn::Mul(load(from + at, some), factor), splat(rounding_addend));
      const IntVector steps =
          hn::Sub(hn::BitCast(ints, rounded), hn::Set(ints, rounding_addend_bits));
      const IntVector byte = hn::And(hn::Add(steps, hn::Set(ints, 128)), hn::Set(ints, 255));
      total = hn::Add(total, hn::Sub(byte, hn::Set(ints, 128)));
      store_narrowed(byte, 0x80, to + at, some);
    });
    *output.scales++ = hn::GetLane(largest) / largest_step;
    *output.corrections++ = -zero_point * hn::ReduceSum(ints, total);
  }
}

void copy_bytes(Strided<const std::uint8_t> input, Strided<std::uint8_t> output, Index rows,
                Index columns, std::uint8_t flip) {
  copy_rows(bytes, input, output, rows, columns, flip);
}

void total_rows(Strided<const std::uint8_t> input, std::int32_t* totals, Index rows,
                Index columns) {
  constexpr Index size = hn::MaxLanes(bytes);
  const hn::ScalableTag<std::uint64_t> wide;
  for (Index row = 0; row < rows; ++row) {
    const std::uint8_t* from = input.row(row);
    auto total = hn::Zero(wide);
    Index at = 0;
    for (; at + size <= columns; at += size) {
      total = hn::Add(total, hn::SumsOf8(hn::LoadU(bytes, from + at)));
    }
    if (at < columns)
      total = hn::Add(total, hn::SumsOf8(hn::LoadN(bytes, from + at, columns - at)));
    totals[row] = static_cast<std::int32_t>(hn::ReduceSum(wide, total));
  }
}

constinit const QuantisedKernels quantised_kernels{
    .quantise = quantise,
    .dequantise = dequantise,
    .find_interval = find_interval,
    .quantise_blocks = quantise_blocks,
    .rotate = rotate,
    .find_scales = find_scales,
    .quantise_rows = quantise_rows,
    .copy_bytes = copy_bytes,
    .total_rows = total_rows,
    .finish = finish_sums,
    .expand = expand,
    .sum_expanded = sum_expanded,
};

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
