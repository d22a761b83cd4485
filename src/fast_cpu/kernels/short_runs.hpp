#pragma once

// Without an instruction for quads, a third of a product of bytes is widening its 16-bit sums. A
// whole run of lines can be summed first, and widened once, if its sums are known to fit.
//
// Each short takes two bytes from each line of a run: 16 weights, and 16 bytes of a row less their
// zero point. By Cauchy and Schwarz, its sum is at most the product of their Euclidean lengths.

#include "fast_cpu/kernels/dots.hpp"

namespace mortar::fast_cpu {

constexpr Index run_depth = 8 * quad;

constexpr bool runs_fit(float left_length, float weight_length) {
  return left_length * weight_length < 32767;
}

/// For the precision int8, which chooses its own scales. The weights' share is the smaller, since
/// they must already leave room for a pair of products in 16 bits.
constexpr float longest_left_run = 190;
constexpr float longest_weight_run = 172;
static_assert(runs_fit(longest_left_run, longest_weight_run));

/// Fewer do not repay finding the initial sums.
constexpr Index fewest_rows_in_runs = 6;

/// For one strip: a line of wide sums, and then a line of shorts for each run.
constexpr Index initial_strip_bytes(Index depth) {
  return (1 + divide_up(depth, run_depth)) * strip_line;
}
constexpr Index initial_tile_bytes(Index depth) {
  return tile_columns / strip_columns * initial_strip_bytes(depth);
}

struct RunKernels {
  double cost = 0;  ///< as that of DotKernels
  /// As that of QuantisedKernels, but large enough that no run, once rounded, exceeds `longest`.
  void (*find_scales)(Source input, float* scales, Index rows, Index columns, float longest);
  /// For each row, a length that none of its runs exceeds. Beyond about 360, it is infinity.
  void (*measure_rows)(Strided<const std::uint8_t> left, std::uint8_t zero_point, float* lengths,
                       Index rows, Index columns);
  /// The same, for all the columns of a strip together.
  float (*measure_strip)(const std::byte* weights, Index depth);
  /// The shorts start from minus what the zero point will add to them, and may wrap around on their
  /// way. The wide sums start from all that it adds.
  void (*find_initial_sums)(const std::byte* weights, Index strips, Index depth,
                            std::uint8_t zero_point, std::byte* initial);
};

}  // namespace mortar::fast_cpu
