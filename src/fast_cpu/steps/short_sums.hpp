#pragma once

// Without an instruction for quads, the fast way to multiply bytes adds products in 16 bits, where
// they can saturate. Real weights are rarely large enough for that, so the few lines that are get
// split, and the sums stay exact.

#include <vector>

#include "fast_cpu/kernels/dots.hpp"

namespace mortar::fast_cpu {

struct ShortSums {
  /// As Dots has it, from this strip on.
  Excess from(Index strip) const {
    return depths.empty() ? Excess() : Excess{&starts[strip], depths.data(), lines.data()};
  }

  int lines_at_once = 0;  ///< as Dots::short_lines
  std::vector<Index> starts;
  std::vector<Index> depths;
  std::vector<std::int8_t> lines;
};

/// Chooses the fastest way for these strips of signed bytes, and takes the excess out of them.
ShortSums prepare_short_sums(std::byte* strips, Index count, Index depth);

}  // namespace mortar::fast_cpu
