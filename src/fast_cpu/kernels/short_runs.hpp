#pragma once

// Without an instruction for quads, a third of a product of bytes is widening its 16-bit sums. A
// whole run of lines can be summed first, and widened once, if its sums are known to fit.
//
// Each short takes two bytes from each line of a run. Seen as vectors, those of a column and those
// of a row, less the row's centre, each have a length. The product of the two bounds the sum.

#include "fast_cpu/kernels/dots.hpp"

namespace mortar::fast_cpu {

constexpr Index run_depth = 8 * quad;

constexpr bool runs_fit(float left_length, float weight_length) {
  return left_length * weight_length < 32767;
}

/// For the precision int8, which chooses its own scales. A weight's error recurs in every row, so
/// the weights get nearly all that they can use.
constexpr float longest_left_run = 190;
constexpr float longest_weight_run = 172;
static_assert(runs_fit(longest_left_run, longest_weight_run));

/// Fewer do not repay finding the starts.
constexpr Index fewest_rows_in_runs = 6;

/// For one strip: a line of wide sums, and then a line of shorts for each run.
constexpr Index start_bytes(Index depth) { return (1 + divide_up(depth, run_depth)) * strip_line; }
constexpr Index tile_start_bytes(Index depth) {
  return tile_columns / strip_columns * start_bytes(depth);
}

struct RunKernels {
  double cost = 0;  ///< as that of DotKernels
  /// As that of QuantisedKernels, but large enough that no run, once rounded, is longer.
  void (*find_scales)(Source input, float* scales, Index rows, Index columns, float longest);
  /// For each row, a length that none of its runs exceeds.
  void (*measure_rows)(Strided<const std::uint8_t> left, std::uint8_t centre, float* lengths,
                       Index rows, Index columns);
  float (*measure_strip)(const std::byte* weights, Index depth);
  /// The shorts start from minus what the centre will add to them, and wrap around on their way.
  /// The wide sums start from all that the centre adds.
  void (*find_starts)(const std::byte* weights, Index strips, Index depth, std::uint8_t centre,
                      std::byte* starts);
};

}  // namespace mortar::fast_cpu
