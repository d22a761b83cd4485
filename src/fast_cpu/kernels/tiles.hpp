#pragma once

// Products on eight tiles of 16 rows of 64 bytes, as Intel's AMX has. `Tiles` is either its
// instructions (amx.cpp) or their twin in plain C++ (portable_dots.cpp), and has the members
// zero<t>(), load<t>(from, pitch), stream<t>(from, pitch), store<t>(to, pitch), and
// add_products<is_bfloat, sums, left, right>().

#include <algorithm>

#include "fast_cpu/kernels/dots.hpp"
#include "fast_cpu/prefetch.hpp"

namespace mortar::fast_cpu {

constexpr Index tile_side = 16;
constexpr Index tile_bytes = tile_side * strip_line;

/// One tile of rows or two, times one strip or two. Tiles 0 to 3 are the sums.
template <typename Tiles, bool is_bfloat, bool is_tall, bool is_wide>
void sum_tile_square(Tiles& tiles, const Dots& dots, Index strip,
                     std::span<const std::byte> ahead) {
  const std::uint8_t* upper = dots.left.data;
  const std::byte* weights = dots.weights + strip * dots.depth * strip_columns;
  const Index fetched =
      std::min(round_up(std::ssize(ahead) / (dots.depth / strip_line), strip_line), tile_bytes);
  tiles.template zero<0>();
  if constexpr (is_wide) tiles.template zero<1>();
  if constexpr (is_tall) tiles.template zero<2>();
  if constexpr (is_tall && is_wide) tiles.template zero<3>();
  Index next = 0;
  // The weights serve the next rows too, so the left side is kept from pushing them out of the
  // cache.
  for (Index k = 0; k < dots.depth; k += strip_line, weights += tile_bytes) {
    tiles.template stream<4>(upper + k, dots.left.pitch);
    tiles.template load<6>(weights, strip_line);
    tiles.template add_products<is_bfloat, 0, 4, 6>();
    if constexpr (is_wide) {
      tiles.template load<7>(weights + dots.depth * strip_columns, strip_line);
      tiles.template add_products<is_bfloat, 1, 4, 7>();
    }
    if constexpr (is_tall) {
      tiles.template stream<5>(upper + tile_side * dots.left.pitch + k, dots.left.pitch);
      tiles.template add_products<is_bfloat, 2, 5, 6>();
      if constexpr (is_wide) tiles.template add_products<is_bfloat, 3, 5, 7>();
    }
    for (const Index end = std::min<Index>(next + fetched, std::ssize(ahead)); next < end;
         next += strip_line) {
      MORTAR_PREFETCH(&ahead[next]);
    }
  }
  constexpr Index pitch = tile_columns * sizeof(std::int32_t);
  auto* sums = static_cast<std::byte*>(dots.sums) + strip * strip_line;
  tiles.template store<0>(sums, pitch);
  if constexpr (is_wide) tiles.template store<1>(sums + strip_line, pitch);
  if constexpr (is_tall) tiles.template store<2>(sums + tile_side * pitch, pitch);
  if constexpr (is_tall && is_wide) {
    tiles.template store<3>(sums + tile_side * pitch + strip_line, pitch);
  }
}

template <typename Tiles, bool is_bfloat>
void sum_on_tiles(const Dots& dots) {
  static_assert(most_tile_rows == 2 * tile_side);
  Tiles tiles;
  const bool is_tall = dots.rows > tile_side;
  const Index share = std::ssize(dots.ahead) / divide_up(dots.strips, 2);
  for (Index strip = 0; strip < dots.strips; strip += 2) {
    const auto sum = strip + 1 < dots.strips
                         ? (is_tall ? sum_tile_square<Tiles, is_bfloat, true, true>
                                    : sum_tile_square<Tiles, is_bfloat, false, true>)
                         : (is_tall ? sum_tile_square<Tiles, is_bfloat, true, false>
                                    : sum_tile_square<Tiles, is_bfloat, false, false>);
    sum(tiles, dots, strip, dots.ahead.subspan(strip / 2 * share, share));
  }
}

/// Fills in what the tiles decide.
template <typename Tiles>
constexpr DotKernels on_tiles(DotKernels kernels) {
  kernels.tile_rows = most_tile_rows;
  kernels.deep_strips = 2;
  kernels.row_unit = tile_side;
  kernels.depth_unit = strip_line;
  kernels.sum_bytes = sum_on_tiles<Tiles, false>;
  kernels.sum_bfloats = sum_on_tiles<Tiles, true>;
  return kernels;
}

}  // namespace mortar::fast_cpu
