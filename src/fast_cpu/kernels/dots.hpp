#pragma once

// The inner loops of products that are narrower than float32. They only sum: QuantisedKernels
// makes their left sides and finishes their results.

#include <cstddef>

#include "fast_cpu/kernels/kernels.hpp"

namespace mortar::fast_cpu {

/// On every instruction set, weights lie in strips of columns. Each line of a strip holds the next
/// four bytes of depth for each column, which is both a vector of VNNI and a row of an AMX tile.
constexpr Index strip_columns = 16;
constexpr Index quad = 4;
constexpr Index strip_line = strip_columns * quad;

/// Sums go into a tile of up to so many rows, which are `tile_columns` apart.
constexpr Index most_tile_rows = 32;
constexpr Index tile_columns = 64;

/// Lines of weights that are added to those of some strips.
struct Excess {
  const Index* starts = nullptr;  ///< of each strip's lines, and then their end; null for none
  const Index* depths = nullptr;  ///< of each line
  const std::int8_t* lines = nullptr;
};

/// A tile of sums of unsigned bytes times signed ones, or of bfloat16 times bfloat16.
struct Dots {
  Index rows = 0;
  Index strips = 0;
  Index depth = 0;  ///< in bytes
  Strided<const std::uint8_t> left;
  const std::byte* weights = nullptr;  ///< each strip follows the last
  /// For kernels that sum in shorts: over so many lines, up to two, the products of a pair of
  /// weights fit 16 bits, as those of each line of the excess do.
  int short_lines = 0;
  Excess excess;
  /// From RunKernels, if the sum of each run fits 16 bits and no pair of products saturates.
  const std::byte* initial_sums = nullptr;
  std::span<const std::byte> ahead;  ///< to fetch meanwhile
  void* sums = nullptr;              ///< int32 or float
};

/// Unsigned weights with a scale for each block of depths. A block of a strip is a line of scales
/// and then the lines of weights. With 4 bits, a line's high nibbles are the quad after its low
/// ones.
struct BlockStrips {
  Index bits = 0;
  Index block = 0;
  Index blocks = 0;
  const std::byte* data = nullptr;
  /// As [strip][block][column]. With neither, every zero point is `usual_zero_point()`.
  const std::uint8_t* zero_points = nullptr;
  const float* float_zero_points = nullptr;

  constexpr Index depth() const { return block * blocks; }
  constexpr Index block_bytes() const { return strip_line + block * bits / 8 * strip_columns; }
  constexpr Index strip_bytes() const { return blocks * block_bytes(); }
  constexpr int usual_zero_point() const { return 1 << (bits - 1); }

  constexpr BlockStrips from(Index strip) const {
    BlockStrips rest = *this;
    rest.data += strip * strip_bytes();
    if (zero_points != nullptr) rest.zero_points += strip * blocks * strip_columns;
    if (float_zero_points != nullptr) rest.float_zero_points += strip * blocks * strip_columns;
    return rest;
  }
};

/// Rows of signed bytes with a scale for each block. All three parts are dense.
struct BlockRows {
  std::int8_t* bytes = nullptr;
  float* scales = nullptr;
  /// Minus the sum of each block, times the weights' zero point if they have only one.
  std::int32_t* corrections = nullptr;

  constexpr BlockRows from(Index row, Index blocks, Index block) const {
    return {bytes + row * blocks * block, scales + row * blocks, corrections + row * blocks};
  }
};

struct BlockDots {
  Index rows = 0;
  Index strips = 0;
  BlockRows left;
  BlockStrips weights;
  std::span<const std::byte> ahead;
  float* sums = nullptr;
};

struct RunKernels;

struct DotKernels {
  /// The time of one operation on bytes, in the unit of `costs`.
  double cost = 0;
  Index tile_rows = 12;   ///< that a call does best with
  Index deep_strips = 4;  ///< the same, if four would not stay in the first cache
  Index row_unit = 1;     ///< the left side has room for a multiple of so many rows
  Index depth_unit = quad;
  /// Is taken from each byte of the left side before it is multiplied.
  int left_offset = 0;
  bool sums_in_shorts = false;
  /// The runtime's own kernels have better instructions, so quantised models stay with it.
  bool trails_runtime = false;

  /// Optional. A thread calls it before it sums, whenever other code may have run on it.
  void (*prepare)() = nullptr;
  /// Exact, and so the same on every instruction set.
  void (*sum_bytes)(const Dots& dots) = nullptr;
  /// Null where it would be no faster than float32, as is the next.
  void (*sum_bfloats)(const Dots& dots) = nullptr;
  /// Rounds to nearest, and fills each row up to `bytes` with zeros.
  void (*to_bfloats)(Source input, Strided<std::uint8_t> output, Index rows, Index columns,
                     Index bytes) = nullptr;
  void (*sum_blocks)(const BlockDots& dots) = nullptr;
  const RunKernels* runs = nullptr;  ///< optional
};

}  // namespace mortar::fast_cpu
