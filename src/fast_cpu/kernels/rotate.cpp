// From floats to bytes for the precision int8.

#include "fast_cpu/kernels/integers.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

/// Larger groups make the errors of real models no smaller.
constexpr int most_rotated_vectors = std::min<int>(128 / lanes, 16);

/// The sums and differences of lanes that are 1, 2, 4 and 8 apart.
HWY_INLINE Vector rotate_lanes(Vector value) {
#if HWY_TARGET != HWY_SCALAR
  const auto with = [&](Vector partner, int distance) MORTAR_LAMBDA {
    const auto is_second = hn::TestBit(hn::Iota(ints, 0), hn::Set(ints, distance));
    return hn::MulAdd(value, hn::IfThenElse(hn::RebindMask(floats, is_second), splat(-1), splat(1)),
                      partner);
  };
  value = with(hn::Shuffle2301(value), 1);
  value = with(hn::Shuffle1032(value), 2);
  if constexpr (lanes >= 8) value = with(hn::SwapAdjacentBlocks(value), 4);
  if constexpr (lanes >= 16) value = with(hn::ConcatLowerUpper(floats, value, value), 8);
#endif
  return value;
}

/// So many vectors, which are `stride` floats apart.
template <int vectors>
HWY_INLINE void rotate_group(const float* input, const float* factors, float* output,
                             Index stride) {
  const Vector norm = splat(1 / std::sqrt(static_cast<float>(vectors * lanes)));
  Vector values[vectors];
  MORTAR_UNROLL
  for (int v = 0; v < vectors; ++v) {
    const Vector factor = hn::Mul(load(factors + v * stride), norm);
    values[v] = rotate_lanes(hn::Mul(load(input + v * stride), factor));
  }
  MORTAR_UNROLL
  for (int distance = 1; distance < vectors; distance *= 2) {
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) {
      if ((v & distance) != 0) continue;
      const Vector sum = hn::Add(values[v], values[v + distance]);
      values[v + distance] = hn::Sub(values[v], values[v + distance]);
      values[v] = sum;
    }
  }
  MORTAR_UNROLL
  for (int v = 0; v < vectors; ++v) store(values[v], output + v * stride);
}

template <int vectors>
HWY_INLINE void rotate_groups(const float* input, const float* factors, float* output,
                              Index count) {
  // Weaving the groups together spreads an outlier over more runs of RunKernels.
  constexpr Index most_woven = 4;
  Index at = 0;
  for (Index rest = count / (vectors * lanes); rest > 0;) {
    const Index woven = std::min(rest, most_woven);
    for (Index first = at; first < at + woven * lanes; first += lanes) {
      rotate_group<vectors>(input + first, factors + first, output + first, woven * lanes);
    }
    at += woven * vectors * lanes;
    rest -= woven;
  }
  if (at == count) return;
  if constexpr (vectors > 1) {
    rotate_groups<vectors / 2>(input + at, factors + at, output + at, count - at);
  } else {
    store(hn::Mul(load(input + at, count - at), load(factors + at, count - at)), output + at,
          count - at);
  }
}

}  // namespace

void rotate(Source input, const float* factors, Target output, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    rotate_groups<most_rotated_vectors>(input.row(row), factors, output.row(row), columns);
  }
}

void find_scales(Source input, float* scales, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    scales[row] = hn::GetLane(largest_size(input.row(row), columns)) / largest_step;
  }
}

void quantise_rows(Source input, Strided<std::uint8_t> output, const float* scales, Index rows,
                   Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const float* from = input.row(row);
    std::uint8_t* to = output.row(row);
    const Vector factor =
        splat(scales[row] >= std::numeric_limits<float>::min() ? 1 / scales[row] : 0);
    // The addend is even, so the low byte is the number of steps and 128.
    const auto byte_at = [&](Index at, Index some) MORTAR_LAMBDA {
      const Vector rounded =
          hn::MulAdd(load(from + at, some), factor, splat(rounding_addend + 128));
      return hn::And(hn::BitCast(ints, rounded), hn::Set(ints, 255));
    };
    Index at = 0;
    for (; at + 4 * lanes <= columns; at += 4 * lanes) {
      const IntVector four[]{byte_at(at, lanes), byte_at(at + lanes, lanes),
                             byte_at(at + 2 * lanes, lanes), byte_at(at + 3 * lanes, lanes)};
      store_narrowed(four, 0, to + at, lanes);
    }
    for (; at < columns; at += lanes) {
      const Index some = lanes_at(at, columns);
      store_narrowed(byte_at(at, some), 0, to + at, some);
    }
  }
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
