// Sums of products of bytes that stay in 16 bits for a whole run. See short_runs.hpp.

#include "fast_cpu/kernels/short_runs.hpp"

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
  // Rounding 16 numbers adds at most two to their length.
  const float steps = 1 / (longest - 2.01F);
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

/// Minus a quarter of the squares of each pair, rounded away from zero. That just fits a short.
template <typename Bytes>
HWY_INLINE auto quarter_squares(Bytes tag, hn::Vec<Bytes> sizes) {
  const auto halves = hn::AverageRound(sizes, hn::Zero(tag));
  return hn::SatWidenMulPairwiseAdd(hn::Repartition<std::int16_t, Bytes>(), halves,
                                    hn::Neg(hn::BitCast(hn::RebindToSigned<Bytes>(), halves)));
}

/// From the lowest sum of those, which may have saturated.
HWY_INLINE float length_of(std::int16_t lowest) {
  return lowest == hwy::LimitsMin<std::int16_t>() ? std::numeric_limits<float>::infinity()
                                                  : 2 * std::sqrt(static_cast<float>(-lowest));
}

void measure_rows(Strided<const std::uint8_t> left, std::uint8_t zero_point, float* lengths,
                  Index rows, Index columns) {
  constexpr hn::FixedTag<std::uint8_t, run_depth> run;
  constexpr hn::Repartition<std::int16_t, decltype(run)> pairs;
  const auto zero_points = hn::Set(run, zero_point);
  for (Index row = 0; row < rows; ++row) {
    auto lowest = hn::Zero(pairs);
    for (Index at = 0; at < columns; at += run_depth) {
      const std::uint8_t* from = left.row(row) + at;
      const auto values = at + run_depth <= columns
                              ? hn::LoadU(run, from)
                              : hn::LoadNOr(zero_points, run, from, columns - at);
      auto sums = quarter_squares(run, hn::AbsDiff(values, zero_points));
      sums = hn::SaturatedAdd(sums, hn::SwapAdjacentBlocks(sums));
      sums = hn::SaturatedAdd(sums, hn::ShiftRightBytes<2 * quad>(pairs, sums));
      sums = hn::SaturatedAdd(sums, hn::ShiftRightBytes<quad>(pairs, sums));
      lowest = hn::Min(lowest, sums);
    }
    lengths[row] = length_of(hn::ReduceMin(pairs, lowest));
  }
}

/// Calls `take(v, sum)` for each vector of a strip, with the sum of `term()` over a run's lines.
template <typename Term, typename Take>
HWY_INLINE void add_up_run(const std::byte* weights, Index lines, const Term& term,
                           const Take& take) {
  MORTAR_UNROLL
  for (int v = 0; v < strip_vectors; ++v) {
    auto sum = hn::Zero(shorts);
    MORTAR_UNROLL
    for (Index line = 0; line < run_depth / quad; ++line) {
      if (line >= lines) break;
      sum = hn::SaturatedAdd(sum, term(load_ints(weights + line * strip_line + v * lanes * quad)));
    }
    take(v, sum);
  }
}

float measure_strip(const std::byte* weights, Index depth) {
  auto lowest = hn::Zero(shorts);
  for (Index first = 0; first < depth; first += run_depth) {
    add_up_run(
        weights + first * strip_columns, (depth - first) / quad,
        [](IntVector line) MORTAR_LAMBDA {
          return quarter_squares(bytes,
                                 hn::BitCast(bytes, hn::Abs(hn::BitCast(signed_bytes, line))));
        },
        [&](int, auto sum) MORTAR_LAMBDA { lowest = hn::Min(lowest, sum); });
  }
  return length_of(hn::ReduceMin(shorts, lowest));
}

void find_initial_sums(const std::byte* weights, Index strips, Index depth, std::uint8_t zero_point,
                       std::byte* initial) {
  const IntVector ones = hn::BitCast(ints, hn::Set(bytes, 1));
  const auto zero_points = hn::Set(shorts, zero_point);
  for (Index strip = 0; strip < strips; ++strip, weights += depth * strip_columns) {
    auto* wide = reinterpret_cast<std::int32_t*>(initial + strip * initial_strip_bytes(depth));
    std::int32_t* next = wide + strip_columns;
    IntVector totals[strip_vectors];
    MORTAR_UNROLL
    for (IntVector& total : totals) total = hn::Zero(ints);
    for (Index first = 0; first < depth; first += run_depth, next += strip_columns) {
      add_up_run(
          weights + first * strip_columns, (depth - first) / quad,
          [&](IntVector line) MORTAR_LAMBDA { return pair_products(ones, line); },
          [&](int v, auto sum) MORTAR_LAMBDA {
            totals[v] = hn::Add(totals[v], hn::WidenMulPairwiseAdd(ints, sum, zero_points));
            hn::StoreU(hn::BitCast(ints, hn::Mul(hn::Neg(sum), zero_points)), ints,
                       next + v * lanes);
          });
    }
    MORTAR_UNROLL
    for (int v = 0; v < strip_vectors; ++v) hn::StoreU(totals[v], ints, wide + v * lanes);
  }
}

/// Some rows by one strip. The shorts fill the registers, so the wide sums stay in memory.
template <int rows>
struct RunTile {
  const std::uint8_t* left[rows];
  const std::byte* weights;
  const std::byte* initial;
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
            add_in_place(is_first ? load_ints(initial + v * lanes * quad) : run[r][v], products[v]);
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
    initial += strip_line;
  }
};

template <int rows>
HWY_NOINLINE void sum_run_tile(const Dots& dots, Index row, Index strip, Lookahead& lookahead) {
  const std::byte* initial = dots.initial_sums + strip * initial_strip_bytes(dots.depth);
  RunTile<rows> tile{
      .left = {},
      .weights = dots.weights + strip * dots.depth * strip_columns,
      .initial = initial + strip_line,
      .sums = static_cast<std::int32_t*>(dots.sums) + row * tile_columns + strip * strip_columns,
      .lookahead = lookahead};
  MORTAR_UNROLL
  for (int r = 0; r < rows; ++r) {
    tile.left[r] = dots.left.row(row + r);
    MORTAR_UNROLL
    for (int v = 0; v < strip_vectors; ++v) {
      hn::StoreU(load_ints(initial + v * lanes * quad), ints, tile.wide_sum(r, v));
    }
  }
  Index rest = dots.depth;
  for (; rest >= run_depth; rest -= run_depth) tile.template add_run<true>(run_depth / quad);
  if (rest > 0) tile.template add_run<false>(rest / quad);
  lookahead = tile.lookahead;
}

}  // namespace

void sum_runs(const Dots& dots) {
  constexpr int tall = 6;
  constexpr int low = 2;
  const Index tiles = dots.rows / tall + divide_up(dots.rows % tall, low);
  Lookahead lookahead(dots.ahead, tiles * dots.strips * dots.depth / (2 * quad));
  for (Index strip = 0; strip < dots.strips; ++strip) {
    Index row = 0;
    for (; row + tall <= dots.rows; row += tall) sum_run_tile<tall>(dots, row, strip, lookahead);
    for (; row + low <= dots.rows; row += low) sum_run_tile<low>(dots, row, strip, lookahead);
    if (row < dots.rows) sum_run_tile<1>(dots, row, strip, lookahead);
  }
}

constinit const RunKernels run_kernels{
    .cost = 0.47,
    .find_scales = find_run_scales,
    .measure_rows = measure_rows,
    .measure_strip = measure_strip,
    .find_initial_sums = find_initial_sums,
};

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
