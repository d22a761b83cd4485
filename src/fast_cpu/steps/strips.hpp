#pragma once

// Packs weights into the strips of kernels/dots.hpp.

#include <vector>

#include "fast_cpu/kernels/dots.hpp"
#include "fast_cpu/steps/method.hpp"
#include "fast_cpu/steps/short_sums.hpp"

namespace mortar::fast_cpu {

/// Each group of a layer has its own strips, and its own run of every list by column.
struct Strips {
  Reserved memory;
  Index groups = 1;
  Index columns = 0;  ///< of one group
  Index depth = 0;    ///< in bytes, with its padding
  Index strip_bytes = 0;

  Index count() const { return divide_up(columns, strip_columns); }
  Index bytes() const { return groups * count() * strip_bytes; }
  std::byte* at(Index group, Index column) const {
    return memory.data.data<std::byte>() + (group * count() + column / strip_columns) * strip_bytes;
  }
  /// The place of a column in the lists, which have room for whole tiles.
  Index listed(Index group, Index column) const {
    return group * round_up(columns, tile_columns) + column;
  }
};

/// With no memory yet. The depth runs over the taps, and within each over the inputs.
Strips strips_for(const Weights& weights, Index depth_bytes, Index depth_unit);

/// Adds up each column of a strip of signed bytes.
void sum_columns(const std::byte* strip, Index depth, std::int32_t* sums);

/// Signed bytes, from which as much of each zero point has been taken as fits.
struct ByteStrips : Strips {
  std::vector<std::int32_t> zero_points;  ///< what is left of them; empty if nothing is
  std::vector<std::int32_t> totals;       ///< of each column, less its zero point
  std::vector<std::int32_t> sums;         ///< of each column as it is stored
  ShortSums short_sums;
  std::vector<float> run_lengths;  ///< of each strip, if the kernels sum in runs
};

/// The weights are Constant::quantised.
std::shared_ptr<const ByteStrips> pack_bytes(WeightStore& store, const Weights& weights,
                                             Index taps);

struct PackedBlocks : Strips {
  BlockStrips blocks;
  std::vector<std::uint8_t> zero_points;
  std::vector<float> float_zero_points;
};

std::shared_ptr<const PackedBlocks> pack_blocks(WeightStore& store, const Weights& weights,
                                                const BlockSource& source);
/// A matrix that is Constant::quantised, as a single block.
std::shared_ptr<const PackedBlocks> pack_as_one_block(WeightStore& store, const Weights& weights);

}  // namespace mortar::fast_cpu
