// Intel's tile instructions. They are assembly because GCC's intrinsics do not tell the optimiser
// all the memory that they read.

#include "fast_cpu/kernels/tiles.hpp"

namespace mortar::fast_cpu {

namespace avx512vnni {
void to_bfloats(Source input, Strided<std::uint8_t> output, Index rows, Index columns, Index size);
void sum_blocks(const BlockDots& dots);
}  // namespace avx512vnni

namespace {

struct AmxTiles {
  template <int tile>
  static void zero() {
    asm volatile("tilezero %%tmm%c0" ::"i"(tile));
  }

  template <int tile>
  static void load(const void* from, Index pitch) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(pitch), "i"(tile) : "memory");
  }

  template <int tile>
  static void stream(const void* from, Index pitch) {
    asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(pitch), "i"(tile) : "memory");
  }

  template <int tile>
  static void store(void* to, Index pitch) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(pitch), "i"(tile) : "memory");
  }

  template <bool is_bfloat, int sums, int left, int right>
  static void add_products() {
    if constexpr (is_bfloat) {  // NOLINT(bugprone-branch-clone): it does not read the assembly
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(sums), "i"(left), "i"(right));
    } else {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(sums), "i"(left), "i"(right));
    }
  }
};

struct alignas(64) Configuration {
  std::uint8_t palette = 1;
  std::uint8_t reserved[15] = {};
  std::uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  std::uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};

/// The runtime's kernels use the same configuration, and may count on it, so it is never released.
void configure_tiles() {
  static constexpr Configuration configuration;
  asm volatile("ldtilecfg %0" ::"m"(configuration));
}

}  // namespace

// Tiles would have to be stored and scaled after each short block, so blocks stay with VNNI.
extern const DotKernels amx_dots;
constinit const DotKernels amx_dots = on_tiles<AmxTiles>({.cost = 0.08,
                                                          .prepare = configure_tiles,
                                                          .to_bfloats = avx512vnni::to_bfloats,
                                                          .sum_blocks = avx512vnni::sum_blocks});

}  // namespace mortar::fast_cpu
