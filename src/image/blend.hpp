#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace mortar::detail {

/// Weights are whole numbers, and this power of two stands for 1.
constexpr int weight_bits = 22;
/// The length of a line is a multiple of this, so that no vector is partly filled.
constexpr int line_unit = 16;

/// Which lines of a source make each line of a result.
struct Taps {
  struct Run {
    int first;
    int count;
  };
  std::vector<Run> runs;
  /// Those of all the runs, one after the other.
  std::vector<std::int32_t> weights;
};

/// Writes a weighted sum of lines for each run. All lines are packed, and `length` bytes long.
void blend_lines(const std::uint8_t* source, std::size_t length, const Taps& taps,
                 std::uint8_t* result);

}  // namespace mortar::detail
