// Float arithmetic on weights that are stored in 4 or 8 bits.

#include "fast_cpu/kernels/integers.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

/// One vector of columns of one block.
struct BlockColumns {
  HWY_INLINE BlockColumns(const BlockStrips& strip, Index block, Index column)
      : lines(strip.data + block * strip.block_bytes() + column * quad + strip_line),
        scale(load(reinterpret_cast<const float*>(lines - strip_line))),
        zero_point(splat(static_cast<float>(strip.usual_zero_point()))) {
    const Index at = block * strip_columns + column;
    if (strip.zero_points != nullptr) {
      zero_point = hn::ConvertTo(floats, load_widened(strip.zero_points + at));
    } else if (strip.float_zero_points != nullptr) {
      zero_point = load(strip.float_zero_points + at);
    }
  }

  /// The weights at one of a line's depths, without their scale.
  template <int bits>
  HWY_INLINE Vector steps(IntVector line, int depth) const {
    const hn::RebindToUnsigned<Ints> words;
    const int shift = depth % quad * 8 + depth / quad * 4;
    auto value = hn::ShiftRightSame(hn::BitCast(words, line), shift);
    if (shift + bits < 32) value = hn::And(value, hn::Set(words, (1U << bits) - 1));
    return hn::Sub(hn::ConvertTo(floats, hn::BitCast(ints, value)), zero_point);
  }

  const std::byte* lines;
  Vector scale;
  Vector zero_point;
};

template <int bits>
void expand_columns(const BlockStrips& strip, Index column, float* output) {
  constexpr int depths = 32 / bits;
  for (Index block = 0; block < strip.blocks; ++block) {
    const BlockColumns columns(strip, block, column);
    for (Index k = 0; k < strip.block; k += depths) {
      const IntVector line = load_ints(columns.lines + k / depths * strip_line);
      MORTAR_UNROLL
      for (int depth = 0; depth < depths; ++depth, output += tile_columns) {
        store(hn::Mul(columns.steps<bits>(line, depth), columns.scale), output);
      }
    }
  }
}

template <int bits, int rows>
void sum_columns(Source left, const BlockStrips& strip, Index column, float* output) {
  constexpr int depths = 32 / bits;
  constexpr int vectors = std::min(strip_vectors, 2);
  // A lone row's sum is split, or each multiply-add would wait for the last.
  constexpr int chains = rows == 1 ? 4 : 1;
  constexpr Index fetch_distance = 2048;
  for (int r = 0; r < rows; ++r) std::fill_n(output + r * tile_columns, vectors * lanes, 0.0F);
  for (Index block = 0; block < strip.blocks; ++block, left.data += strip.block) {
    const BlockColumns columns[2] = {{strip, block, column},
                                     {strip, block, column + (vectors - 1) * lanes}};
    Vector sums[vectors][rows * chains];
    MORTAR_UNROLL
    for (auto& of_vector : sums) {
      MORTAR_UNROLL
      for (Vector& sum : of_vector) sum = zero();
    }
    for (Index k = 0, offset = 0; k < strip.block; k += depths, offset += strip_line) {
      fetch_beyond(columns[0].lines + offset, fetch_distance);
      MORTAR_UNROLL
      for (int depth = 0; depth < depths; ++depth) {
        MORTAR_UNROLL
        for (int v = 0; v < vectors; ++v) {
          const Vector weights =
              columns[v].template steps<bits>(load_ints(columns[v].lines + offset), depth);
          MORTAR_UNROLL
          for (int r = 0; r < rows; ++r) {
            Vector& sum = sums[v][r + depth % chains];
            sum = hn::MulAdd(splat(left.row(r)[k + depth]), weights, sum);
          }
        }
      }
    }
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) {
      MORTAR_UNROLL
      for (int chain = 1; chain < chains; ++chain) sums[v][0] = hn::Add(sums[v][0], sums[v][chain]);
      MORTAR_UNROLL
      for (int r = 0; r < rows; ++r) {
        float* total = output + r * tile_columns + v * lanes;
        store(hn::MulAdd(sums[v][r], columns[v].scale, load(total)), total);
      }
    }
  }
}

}  // namespace

void expand(const BlockStrips& weights, Index strips, float* output) {
  const auto kernel = weights.bits == 4 ? expand_columns<4> : expand_columns<8>;
  for (Index column = 0; column < strips * strip_columns; column += lanes) {
    kernel(weights.from(column / strip_columns), column % strip_columns, output + column);
  }
}

void sum_expanded(Source left, Index rows, const BlockStrips& weights, Index strips, float* sums) {
  const auto kernel = weights.bits == 4 ? (rows == 1 ? sum_columns<4, 1> : sum_columns<4, 4>)
                                        : (rows == 1 ? sum_columns<8, 1> : sum_columns<8, 4>);
  const Index width = std::min(strip_vectors, 2) * lanes;
  for (Index column = 0; column < strips * strip_columns; column += width) {
    kernel(left, weights.from(column / strip_columns), column % strip_columns, sums + column);
  }
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
