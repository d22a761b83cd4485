// Sums of products of bytes in which both sides have a scale for each block of depths.

#include "fast_cpu/kernels/dot_instructions.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

/// Without an instruction for it, this many depths of nibbles are summed in 16 bits.
constexpr Index short_depths = 32;

HWY_INLINE IntVector nibbles(IntVector line, bool high) {
  const auto shifted = high ? hn::ShiftRight<4>(line) : line;
  return hn::And(shifted, hn::BitCast(ints, hn::Set(bytes, 15)));
}

template <int bits, int rows, int vectors>
struct BlockTile {
  static constexpr int count = rows * vectors;

  const BlockDots& job;
  const Index depth = job.weights.depth();
  const Index strip_bytes = job.weights.strip_bytes();

  HWY_INLINE const std::byte* vector_at(const std::byte* line, int v) const {
    return line + v / strip_vectors * strip_bytes + v % strip_vectors * lanes * quad;
  }

  /// Adds the products of one quad of each row with what `pick` takes from a line.
  template <typename Pick>
  HWY_INLINE void add_quad(const std::int8_t* left, const std::byte* line, const Pick& pick,
                           IntVector (&sums)[count]) const {
    IntVector right[vectors];
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) right[v] = pick(load_ints(vector_at(line, v)));
    MORTAR_UNROLL
    for (int r = 0; r < rows; ++r) {
      const IntVector repeated = repeat_quad(left + r * depth);
      MORTAR_UNROLL
      for (int v = 0; v < vectors; ++v) {
        IntVector& sum = sums[r * vectors + v];
        if constexpr (has_dot) {
          sum = dot(sum, right[v], repeated);
        } else {
          sum = add_in_place(sum, pair_products(right[v], repeated));
        }
      }
    }
  }

  /// With 8 bits, `high` chooses a nibble of each weight, unless the instruction takes them whole.
  HWY_INLINE void add_depths(const std::int8_t* left, const std::byte* line, Index depths,
                             bool high, Lookahead& lookahead, IntVector (&sums)[count]) const {
    for (const auto* end = left + depths; left != end; left += 32 / bits, line += strip_line) {
      if constexpr (rows == 1) {
        MORTAR_UNROLL
        for (int v = 0; v < vectors; v += strip_vectors) fetch_beyond(vector_at(line, v), 2048);
      } else {
        lookahead.fetch();
      }
      if constexpr (bits == 4) {
        add_quad(left, line, [](IntVector x) MORTAR_LAMBDA { return nibbles(x, false); }, sums);
        add_quad(
            left + quad, line, [](IntVector x) MORTAR_LAMBDA { return nibbles(x, true); }, sums);
      } else {
        add_quad(
            left, line,
            [=](IntVector x) MORTAR_LAMBDA { return dots_unsigned ? x : nibbles(x, high); }, sums);
      }
    }
  }

  HWY_INLINE void correct(Index row, Index strip, Index block, IntVector (&sums)[count]) const {
    const Index blocks = job.weights.blocks;
    MORTAR_UNROLL
    for (int at = 0; at < count; ++at) {
      sums[at] = hn::Set(ints, job.left.corrections[(row + at / vectors) * blocks + block]);
    }
    if (job.weights.zero_points == nullptr) return;
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const IntVector zero_points = load_widened(
          job.weights.zero_points + ((strip + v / strip_vectors) * blocks + block) * strip_columns +
          v % strip_vectors * lanes);
      MORTAR_UNROLL
      for (int r = 0; r < rows; ++r) {
        sums[r * vectors + v] = hn::Mul(sums[r * vectors + v], zero_points);
      }
    }
  }

  HWY_INLINE void add_scaled(Index row, Index block, const std::byte* scales,
                             const IntVector (&sums)[count], Vector (&totals)[count]) const {
    MORTAR_UNROLL
    for (int r = 0; r < rows; ++r) {
      const Vector left = splat(job.left.scales[(row + r) * job.weights.blocks + block]);
      MORTAR_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const Vector right = load(reinterpret_cast<const float*>(vector_at(scales, v)));
        totals[r * vectors + v] = hn::MulAdd(hn::ConvertTo(floats, sums[r * vectors + v]),
                                             hn::Mul(left, right), totals[r * vectors + v]);
      }
    }
  }

  HWY_NOINLINE void sum(Index row, Index strip, Lookahead& shared) const {
    Lookahead lookahead = shared;
    Vector totals[count];
    MORTAR_UNROLL
    for (Vector& total : totals) total = zero();
    const Index size = job.weights.block;
    const std::int8_t* left = job.left.bytes + row * depth;
    const std::byte* scales = job.weights.data + strip * strip_bytes;
    for (Index block = 0; block < job.weights.blocks; ++block) {
      if constexpr (rows == 1) {
        MORTAR_UNROLL
        for (int v = 0; v < vectors; v += strip_vectors) fetch_beyond(vector_at(scales, v), 2048);
      }
      const std::byte* lines = scales + strip_line;
      IntVector sums[count];
      if constexpr (bits == 4 ? has_dot : dots_unsigned) {
        correct(row, strip, block, sums);
        add_depths(left, lines, size, false, lookahead, sums);
      } else {
        const Index piece = has_dot ? size : std::min(size, short_depths);
        const auto sum_piece = [&](Index k, bool high, bool is_first) MORTAR_LAMBDA {
          IntVector partial[count];
          MORTAR_UNROLL
          for (IntVector& sum : partial) sum = hn::Zero(ints);
          add_depths(left + k, lines + k * bits / 32 * strip_line, piece, high, lookahead, partial);
          if (is_first) correct(row, strip, block, sums);
          MORTAR_UNROLL
          for (int at = 0; at < count; ++at) {
            const auto wide = has_dot ? partial[at] : widen_pairs(hn::BitCast(shorts, partial[at]));
            sums[at] = hn::Add(sums[at], high ? hn::ShiftLeft<4>(wide) : wide);
          }
        };
        sum_piece(0, false, true);
        for (Index k = piece; k < size; k += piece) sum_piece(k, false, false);
        for (Index k = 0; bits == 8 && k < size; k += piece) sum_piece(k, true, false);
      }
      add_scaled(row, block, scales, sums, totals);
      left += size;
      scales += job.weights.block_bytes();
    }
    shared = lookahead;
    float* output = job.sums + row * tile_columns + strip * strip_columns;
    MORTAR_UNROLL
    for (int at = 0; at < count; ++at) {
      store(totals[at], output + at / vectors * tile_columns + at % vectors * lanes);
    }
  }
};

constexpr int block_rows = strip_vectors == 1 ? 6 : strip_vectors == 2 ? 4 : 3;
constexpr int block_strips = strip_vectors == 1 ? 2 : 1;

template <int bits, int rows = block_rows>
void sum_block_rows(const BlockDots& job, Index row, Lookahead& lookahead) {
  for (; row + rows <= job.rows; row += rows) {
    Index strip = 0;
    for (; strip + block_strips <= job.strips; strip += block_strips) {
      BlockTile<bits, rows, block_strips * strip_vectors>{job}.sum(row, strip, lookahead);
    }
    if (strip < job.strips) BlockTile<bits, rows, strip_vectors>{job}.sum(row, strip, lookahead);
  }
  if constexpr (rows > 1) {
    if (row < job.rows) sum_block_rows<bits, (rows > 3 ? 2 : 1)>(job, row, lookahead);
  }
}

}  // namespace

void sum_blocks(const BlockDots& job) {
  const Index tiles = job.rows / block_rows + divide_up(job.rows % block_rows, 2);
  // Each weight of 8 bits may be read twice.
  const Index steps = job.weights.depth() / (job.weights.bits == 4 ? 8 : dots_unsigned ? 4 : 2);
  Lookahead lookahead(job.ahead, tiles * divide_up(job.strips, block_strips) * steps);
  job.weights.bits == 4 ? sum_block_rows<4>(job, 0, lookahead)
                        : sum_block_rows<8>(job, 0, lookahead);
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
