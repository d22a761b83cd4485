// The sums in plain C++. They go through a twin of AMX's tiles, so that any processor tests the
// tiling and the padding that those need.

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "fast_cpu/kernels/tiles.hpp"

namespace mortar::fast_cpu {

namespace {

class PlainTiles {
 public:
  template <int tile>
  void zero() {
    tiles_[tile] = {};
  }

  template <int tile>
  void load(const void* from, Index pitch) {
    for (Index row = 0; row < tile_side; ++row) {
      std::memcpy(&tiles_[tile][row], static_cast<const std::byte*>(from) + row * pitch,
                  strip_line);
    }
  }

  template <int tile>
  void stream(const void* from, Index pitch) {
    load<tile>(from, pitch);
  }

  template <int tile>
  void store(void* to, Index pitch) const {
    for (Index row = 0; row < tile_side; ++row) {
      std::memcpy(static_cast<std::byte*>(to) + row * pitch, &tiles_[tile][row], strip_line);
    }
  }

  template <bool is_bfloat, int sums, int left, int right>
  void add_products() {
    multiply<is_bfloat>(tiles_[sums], tiles_[left], tiles_[right]);
  }

 private:
  using Line = std::array<std::uint32_t, tile_side>;
  using Tile = std::array<Line, tile_side>;

  template <bool is_bfloat>
  static std::uint32_t add_quad(std::uint32_t sum, std::uint32_t left, std::uint32_t right) {
    if constexpr (is_bfloat) {
      const auto number = [](std::uint32_t bits) { return std::bit_cast<float>(bits); };
      return std::bit_cast<std::uint32_t>(number(sum) + number(left << 16) * number(right << 16) +
                                          number(left & 0xFFFF0000) * number(right & 0xFFFF0000));
    }
    const auto term = [&](int shift) {
      return (left >> shift & 255) * (((right >> shift & 255) ^ 128) - 128);
    };
    return sum + term(0) + term(8) + term(16) + term(24);
  }

  template <bool is_bfloat>
  static void multiply(Tile& sums, const Tile& left, const Tile& right) {
    for (Index row = 0; row < tile_side; ++row) {
      Line line = sums[row];
      for (Index k = 0; k < tile_side; ++k) {
        for (Index column = 0; column < tile_side; ++column) {
          line[column] = add_quad<is_bfloat>(line[column], left[row][k], right[k][column]);
        }
      }
      sums[row] = line;
    }
  }

  std::array<Tile, 8> tiles_;
};

void to_bfloats(Source input, Strided<std::uint8_t> output, Index rows, Index columns, Index size) {
  for (Index row = 0; row < rows; ++row) {
    std::memset(output.row(row), 0, size);
    for (Index at = 0; at < columns; ++at) {
      const float value = input.row(row)[at];
      const auto bits = std::bit_cast<std::uint32_t>(value);
      const auto half = static_cast<std::uint16_t>(
          std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
      std::memcpy(output.row(row) + 2 * at, &half, sizeof half);
    }
  }
}

float sum_column(BlockRows left, const BlockStrips& strip, Index column) {
  float total = 0;
  for (Index block = 0; block < strip.blocks; ++block) {
    const std::byte* scales = strip.data + block * strip.block_bytes() + column * quad;
    int sum = left.corrections[block];
    if (strip.zero_points != nullptr) sum *= strip.zero_points[block * strip_columns + column];
    for (Index k = 0; k < strip.block; ++k) {
      const int byte =
          std::to_integer<int>(scales[(1 + k * strip.bits / 32) * strip_line + k % quad]);
      const int weight = strip.bits == 8 ? byte : byte >> (k & quad) & 15;
      sum += weight * left.bytes[block * strip.block + k];
    }
    total += sum * (left.scales[block] * *reinterpret_cast<const float*>(scales));
  }
  return total;
}

void sum_blocks(const BlockDots& dots) {
  for (Index row = 0; row < dots.rows; ++row) {
    for (Index column = 0; column < dots.strips * strip_columns; ++column) {
      dots.sums[row * tile_columns + column] =
          sum_column(dots.left.from(row, dots.weights.blocks, dots.weights.block),
                     dots.weights.from(column / strip_columns), column % strip_columns);
    }
  }
}

}  // namespace

extern const DotKernels portable_dots;
constinit const DotKernels portable_dots = on_tiles<PlainTiles>(
    {.cost = 10, .trails_runtime = true, .to_bfloats = to_bfloats, .sum_blocks = sum_blocks});

}  // namespace mortar::fast_cpu
