#pragma once

#include "fast_cpu/kernels/quantised.hpp"
#include "fast_cpu/steps/geometry.hpp"

namespace mortar::fast_cpu {

/// An odd number of cache lines, so that the rows of a tile do not compete for one set.
constexpr Index row_pitch_for(Index bytes) {
  return round_up(bytes + line_bytes, 2 * line_bytes) - line_bytes;
}

/// Copies each output pixel's window into one row, which makes a convolution a plain product. That
/// costs little beside the product, and AMX can read only rows that are evenly spaced.
struct WindowRows {
  /// `pixels` count on from the start of output row `row`.
  void gather(Index row, Range pixels, Strided<std::uint8_t> output) const;

  const QuantisedKernels& kernels;
  const Geometry& geometry;
  View input;
  Index pixel_bytes = 0;
  Range wanted;  ///< of each pixel's bytes
  std::uint8_t flip = 0;
  std::uint8_t padding = 0;  ///< as it is stored

 private:
  void pad(Strided<std::uint8_t> output, Range rows, Index bytes) const;
  void gather_sequence(Index member, Range positions, Strided<std::uint8_t> output) const;
  void gather_across(const std::uint8_t* row, Range xs, Strided<std::uint8_t> output) const;
};

}  // namespace mortar::fast_cpu
