// Sums of products of bytes that stay in 16 bits for a whole run. See RunKernels.

#include <bit>

#include "fast_cpu/kernels/dot_instructions.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

/// In each lane, the sum of the lanes that go to the same short.
HWY_INLINE Vector sum_by_short(Vector value) {
  value = hn::Add(value, hn::Shuffle2301(value));
  value = hn::Add(value, hn::SwapAdjacentBlocks(value));
  if constexpr (lanes >= 16) value = hn::Add(value, hn::ConcatLowerUpper(floats, value, value));
  return value;
}

void find_run_scales(Source input, float* scales, Index rows, Index columns, float longest) {
  const float steps = 1 / (longest - run_rounding);
  for (Index row = 0; row < rows; ++row) {
    IntVector sizes = hn::Zero(ints);  // as largest_size() has them
    Vector lengths = zero();           // squared
    const auto take = [&](const float* from, Index count) MORTAR_LAMBDA {
      Vector squares = zero();
      MORTAR_UNROLL
      for (Index at = 0; at < run_depth; at += lanes) {
        if (at >= count) break;
        const Vector value = load(from + at, lanes_at(at, count));
        sizes = hn::Max(sizes, hn::BitCast(ints, hn::Abs(value)));
        squares = hn::MulAdd(value, value, squares);
      }
      lengths = hn::Max(lengths, sum_by_short(squares));
    };
    const float* from = input.row(row);
    Index first = 0;
    for (; first + run_depth <= columns; first += run_depth) take(from + first, run_depth);
    if (first < columns) take(from + first, columns - first);
    const float largest = std::bit_cast<float>(hn::ReduceMax(ints, sizes));
    // Where the squares overflow or vanish, 16 numbers are at most four times as long as one.
    const float by_length = largest > 1e-15F && largest < 1e15F
                                ? std::sqrt(hn::ReduceMax(floats, lengths)) * steps
                                : largest * (4 * steps);
    scales[row] = std::max(largest / largest_step, by_length);
  }
}

HWY_INLINE void find_start(const std::byte* weights, Index lines, std::byte* start) {
  const IntVector centre = hn::BitCast(ints, hn::Set(bytes, 128));
  MORTAR_UNROLL
  for (Index at = 0; at < strip_line; at += lanes * quad) {
    auto sum = hn::Zero(shorts);
    MORTAR_UNROLL
    for (Index line = 0; line < run_depth / quad; ++line) {
      if (line >= lines) break;
      sum = hn::Sub(sum, pair_products(centre, load_ints(weights + line * strip_line + at)));
    }
    hn::StoreU(sum, shorts, reinterpret_cast<std::int16_t*>(start + at));
  }
}

void find_starts(const std::byte* weights, Index strips, Index depth, std::byte* starts) {
  for (Index strip = 0; strip < strips; ++strip, weights += depth * strip_columns) {
    for (Index first = 0; first < depth; first += run_depth, starts += strip_line) {
      find_start(weights + first * strip_columns, (depth - first) / quad, starts);
    }
  }
}

/// Some rows by one strip. The shorts fill the registers, so the wide sums stay in memory.
template <int rows>
struct RunTile {
  const std::uint8_t* left[rows];
  const std::byte* weights;
  const std::byte* starts;
  std::int32_t* sums;
  Lookahead lookahead;

  HWY_INLINE std::int32_t* wide_sum(int row, int v) const {
    return sums + row * tile_columns + v * lanes;
  }

  template <bool is_first>
  HWY_INLINE void add_line(Index line, IntVector (&run)[rows][strip_vectors]) {
    if (line % 2 == 0) lookahead.fetch();
    IntVector right[strip_vectors];
    MORTAR_UNROLL
    for (int v = 0; v < strip_vectors; ++v) {
      right[v] = in_register(load_ints(weights + line * strip_line + v * lanes * quad));
    }
    MORTAR_UNROLL
    for (int r = 0; r < rows; ++r) {
      const IntVector repeated = repeat_quad(left[r] + line * quad);
      decltype(hn::Zero(shorts)) products[strip_vectors];
      MORTAR_UNROLL
      for (int v = 0; v < strip_vectors; ++v) products[v] = pair_products(repeated, right[v]);
      MORTAR_UNROLL
      for (int v = 0; v < strip_vectors; ++v) {
        run[r][v] =
            add_in_place(is_first ? load_ints(starts + v * lanes * quad) : run[r][v], products[v]);
      }
    }
  }

  template <bool is_whole>
  HWY_INLINE void add_run(Index lines) {
    IntVector run[rows][strip_vectors];
    add_line<true>(0, run);
    if constexpr (is_whole) {
      MORTAR_UNROLL
      for (Index line = 1; line < run_depth / quad; ++line) add_line<false>(line, run);
    } else {
      for (Index line = 1; line < lines; ++line) add_line<false>(line, run);
    }
    MORTAR_UNROLL
    for (int r = 0; r < rows; ++r) {
      MORTAR_UNROLL
      for (int v = 0; v < strip_vectors; ++v) {
        const IntVector wide = widen_pairs(hn::BitCast(shorts, run[r][v]));
        hn::StoreU(hn::Add(wide, load_ints(wide_sum(r, v))), ints, wide_sum(r, v));
      }
      left[r] = in_own_register(left[r] + run_depth);
    }
    weights += run_depth * strip_columns;
    starts += strip_line;
  }
};

template <int rows>
HWY_NOINLINE void sum_run_tile(const Dots& dots, const std::byte* starts, Index row, Index strip,
                               Lookahead& lookahead) {
  RunTile<rows> tile{
      .left = {},
      .weights = dots.weights + strip * dots.depth * strip_columns,
      .starts = starts + strip * start_bytes(dots.depth),
      .sums = static_cast<std::int32_t*>(dots.sums) + row * tile_columns + strip * strip_columns,
      .lookahead = lookahead};
  MORTAR_UNROLL
  for (int r = 0; r < rows; ++r) {
    tile.left[r] = dots.left.row(row + r);
    MORTAR_UNROLL
    for (int v = 0; v < strip_vectors; ++v) hn::StoreU(hn::Zero(ints), ints, tile.wide_sum(r, v));
  }
  Index rest = dots.depth;
  for (; rest >= run_depth; rest -= run_depth) tile.template add_run<true>(run_depth / quad);
  if (rest > 0) tile.template add_run<false>(rest / quad);
  lookahead = tile.lookahead;
}

void sum_runs(const Dots& dots, const std::byte* starts) {
  constexpr int tall = 6;
  constexpr int low = 2;
  const Index tiles = dots.rows / tall + divide_up(dots.rows % tall, low);
  Lookahead lookahead(dots.ahead, tiles * dots.strips * dots.depth / (2 * quad));
  for (Index strip = 0; strip < dots.strips; ++strip) {
    Index row = 0;
    for (; row + tall <= dots.rows; row += tall) {
      sum_run_tile<tall>(dots, starts, row, strip, lookahead);
    }
    for (; row + low <= dots.rows; row += low)
      sum_run_tile<low>(dots, starts, row, strip, lookahead);
    if (row < dots.rows) sum_run_tile<1>(dots, starts, row, strip, lookahead);
  }
}

}  // namespace

constinit const RunKernels run_kernels{
    .cost = 0.47, .find_scales = find_run_scales, .find_starts = find_starts, .sum = sum_runs};

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
