// Sums of products of bytes, and of bfloat16, in vector registers.

#include "fast_cpu/kernels/dot_instructions.hpp"
#include "fast_cpu/kernels/short_runs.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

// Each way to multiply says how it holds a quad of each side, and how many rows fit the registers.

struct Plain {
  static constexpr Index lines = 1;
  static HWY_INLINE IntVector left(const std::uint8_t* from) { return repeat_quad(from); }
  static HWY_INLINE IntVector right(const std::byte* from) { return in_register(load_ints(from)); }
};

struct ByDot : Plain {
  static constexpr int rows = 6;
  static HWY_INLINE IntVector left(const std::uint8_t* from) {
    if constexpr (dots_unsigned) return repeat_quad(from);
    return hn::Xor(repeat_quad(from), hn::BitCast(ints, hn::Set(bytes, 0x80)));
  }
  static HWY_INLINE IntVector add(IntVector sums, IntVector a, IntVector b) {
    return dot(sums, a, b);
  }
};

struct ByPairs : Plain {
  static constexpr int rows = 4;
  static HWY_INLINE IntVector add(IntVector sums, IntVector a, IntVector b) {
    return add_in_place(sums, widen_pairs(pair_products(a, b)));
  }
};

struct ByTwoPairs {
  static constexpr Index lines = 2;
  static constexpr int rows = 4;
  struct Two {
    IntVector first;
    IntVector second;
  };

  static HWY_INLINE Two left(const std::uint8_t* from) {
    return {repeat_quad(from), repeat_quad(from + quad)};
  }
  static HWY_INLINE Two right(const std::byte* from) {
    return {Plain::right(from), Plain::right(from + strip_line)};
  }
  static HWY_INLINE IntVector add(IntVector sums, Two a, Two b) {
    return add_in_place(sums, widen_pairs(hn::Add(pair_products(a.first, b.first),
                                                  pair_products(a.second, b.second))));
  }
};

/// Both sides as 16-bit numbers. A row of the left holds its even bytes, and then its odd ones.
struct ByShorts {
  static constexpr Index lines = 1;
  static constexpr int rows = 4;
  static constexpr Index deepest = 2048;
  struct Halves {
    hn::Vec<decltype(shorts)> even;
    hn::Vec<decltype(shorts)> odd;
  };

  static HWY_INLINE Halves left(const std::uint8_t* from) {
    return {hn::BitCast(shorts, repeat_quad(from)),
            hn::BitCast(shorts, repeat_quad(from + deepest))};
  }
  static HWY_INLINE Halves right(const std::byte* from) {
    const auto both = hn::BitCast(shorts, in_register(load_ints(from)));
    return {hn::ShiftRight<8>(hn::ShiftLeft<8>(both)), hn::ShiftRight<8>(both)};
  }
  static HWY_INLINE IntVector add(IntVector sums, Halves a, Halves b) {
    return add_in_place(sums, hn::Add(hn::WidenMulPairwiseAdd(ints, a.even, b.even),
                                      hn::WidenMulPairwiseAdd(ints, a.odd, b.odd)));
  }
};

#if MORTAR_DOT == MORTAR_DOT_EVEX
struct ByBfloats : Plain {
  static constexpr int rows = 6;
  static HWY_INLINE IntVector add(IntVector sums, IntVector a, IntVector b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
};
#endif

/// Some of a job's rows and depths.
struct Slab {
  Strided<const std::uint8_t> left;
  const std::byte* weights = nullptr;
  Index strip_bytes = 0;
  Index depth = 0;
  std::int32_t* sums = nullptr;
  bool continues = false;
};

template <typename Way, int rows, int vectors>
HWY_NOINLINE void sum_tile(const Slab& slab, Index strip, Lookahead& shared) {
  std::int32_t* output = slab.sums + strip * strip_columns;
  IntVector sums[rows * vectors];
  MORTAR_UNROLL
  for (IntVector& sum : sums) sum = hn::Zero(ints);
  Lookahead lookahead = shared;
  const std::byte* weights = slab.weights + strip * slab.strip_bytes;
  const std::uint8_t* left = slab.left.data;
  for (const auto* end = left + slab.depth; left != end;
       left += Way::lines * quad, weights += Way::lines * strip_line) {
    lookahead.fetch();
    decltype(Way::right(weights)) right[vectors];
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) {
      right[v] = Way::right(weights + v / strip_vectors * slab.strip_bytes +
                            v % strip_vectors * lanes * quad);
    }
    MORTAR_UNROLL
    for (int r = 0; r < rows; ++r) {
      const auto repeated = Way::left(left + r * slab.left.pitch);
      MORTAR_UNROLL
      for (int v = 0; v < vectors; ++v) {
        sums[r * vectors + v] = Way::add(sums[r * vectors + v], repeated, right[v]);
      }
    }
  }
  shared = lookahead;
  const bool continues = std::is_same_v<Way, ByShorts> && slab.continues;
  MORTAR_UNROLL
  for (int at = 0; at < rows * vectors; ++at) {
    std::int32_t* to = output + at / vectors * tile_columns + at % vectors * lanes;
    hn::StoreU(continues ? hn::Add(sums[at], load_ints(to)) : sums[at], ints, to);
  }
}

constexpr int strips_at_once = strip_vectors == 1 ? 4 : 1;

template <typename Way, int rows, int most = strips_at_once>
HWY_INLINE void sum_strips(const Slab& slab, Index strips, Lookahead& lookahead) {
  if constexpr (most > 1) {
    if (strips < most) return sum_strips<Way, rows, most - 1>(slab, strips, lookahead);
  }
  for (Index strip = 0; strip < strips; strip += most) {
    sum_tile<Way, rows, most * strip_vectors>(slab, strip, lookahead);
  }
}

template <int rows>
HWY_INLINE void sum_as_shorts(const Slab& whole, Index strips, Lookahead& lookahead) {
  constexpr Index size = hn::MaxLanes(bytes);
  constexpr Index pitch = 2 * ByShorts::deepest + strip_line;
  alignas(strip_line) std::uint8_t widened[rows * pitch];
  const hn::RebindToUnsigned<decltype(shorts)> pairs;
  for (Index first = 0; first < whole.depth; first += ByShorts::deepest) {
    const Index depth = std::min(ByShorts::deepest, whole.depth - first);
    for (Index row = 0; row < rows; ++row) {
      const std::uint8_t* from = whole.left.row(row) + first;
      for (Index at = 0; at < depth; at += size) {
        const auto both =
            hn::BitCast(pairs, at + size <= depth ? hn::LoadU(bytes, from + at)
                                                  : hn::LoadN(bytes, from + at, depth - at));
        std::uint8_t* to = widened + row * pitch + at;
        hn::StoreU(hn::BitCast(bytes, hn::And(both, hn::Set(pairs, 255))), bytes, to);
        hn::StoreU(hn::BitCast(bytes, hn::ShiftRight<8>(both)), bytes, to + ByShorts::deepest);
      }
    }
    const Slab slab{{widened, pitch},  whole.weights + first * strip_columns,
                    whole.strip_bytes, depth,
                    whole.sums,        first > 0};
    sum_strips<ByShorts, rows>(slab, strips, lookahead);
  }
}

template <int rows>
HWY_NOINLINE void add_excess(const Dots& dots, Index row, Index strip) {
  const Excess& excess = dots.excess;
  auto* output = static_cast<std::int32_t*>(dots.sums) + row * tile_columns + strip * strip_columns;
  const auto place = [&](int at) {
    return output + at / strip_vectors * tile_columns + at % strip_vectors * lanes;
  };
  IntVector sums[rows * strip_vectors];
  MORTAR_UNROLL
  for (int at = 0; at < rows * strip_vectors; ++at) sums[at] = load_ints(place(at));
  for (Index line = excess.starts[strip], end = excess.starts[strip + 1]; line < end; ++line) {
    const std::uint8_t* left = dots.left.row(row) + excess.depths[line];
    MORTAR_UNROLL
    for (int at = 0; at < rows * strip_vectors; ++at) {
      sums[at] = ByPairs::add(
          sums[at], repeat_quad(left + at / strip_vectors * dots.left.pitch),
          load_ints(excess.lines + line * strip_line + at % strip_vectors * lanes * quad));
    }
  }
  MORTAR_UNROLL
  for (int at = 0; at < rows * strip_vectors; ++at) hn::StoreU(sums[at], ints, place(at));
}

template <int rows = ByPairs::rows>
void add_excesses(const Dots& dots, Index strip, Index row = 0) {
  for (; row + rows <= dots.rows; row += rows) add_excess<rows>(dots, row, strip);
  if constexpr (rows > 1) add_excesses<rows / 2>(dots, strip, row);
}

/// Takes tiles of `rows` rows from `row` on, and leaves the rest to smaller tiles.
template <typename Way, int rows = Way::rows>
void sum_rows(const Dots& dots, Index row, Lookahead& lookahead) {
  for (; row + rows <= dots.rows; row += rows) {
    const Slab slab{{dots.left.row(row), dots.left.pitch},
                    dots.weights,
                    dots.depth * strip_columns,
                    dots.depth,
                    static_cast<std::int32_t*>(dots.sums) + row * tile_columns};
    if constexpr (std::is_same_v<Way, ByShorts>) {
      sum_as_shorts<rows>(slab, dots.strips, lookahead);
    } else {
      sum_strips<Way, rows>(slab, dots.strips, lookahead);
    }
  }
  if constexpr (rows > 1) {
    if (row < dots.rows) sum_rows<Way, (rows > 4 ? 4 : rows / 2)>(dots, row, lookahead);
  }
}

template <typename Way>
HWY_INLINE void sum_all(const Dots& dots) {
  // The last rows may take two smaller tiles.
  const Index tiles = dots.rows / Way::rows + divide_up(dots.rows % Way::rows, 2);
  Lookahead lookahead(dots.ahead, tiles * divide_up(dots.strips, strips_at_once) *
                                      (dots.depth / quad / Way::lines));
  sum_rows<Way>(dots, 0, lookahead);
}

}  // namespace

void sum_bytes(const Dots& dots) {
  if constexpr (has_dot) {
    sum_all<ByDot>(dots);
  } else {
    if (dots.initial_sums != nullptr) {
#if MORTAR_HAS_RUNS
      sum_runs(dots);
#endif
    } else if (dots.short_lines == 0) {
      sum_all<ByShorts>(dots);
    } else {
      dots.short_lines == 1 ? sum_all<ByPairs>(dots) : sum_all<ByTwoPairs>(dots);
    }
    const Index* starts = dots.excess.starts;
    for (Index strip = 0; starts != nullptr && strip < dots.strips; ++strip) {
      if (starts[strip] < starts[strip + 1]) add_excesses(dots, strip);
    }
  }
}

#if MORTAR_DOT == MORTAR_DOT_EVEX
void sum_bfloats(const Dots& dots) { sum_all<ByBfloats>(dots); }

void to_bfloats(Source input, Strided<std::uint8_t> output, Index rows, Index columns, Index size) {
  const auto narrow = [](Vector low, Vector high) MORTAR_LAMBDA {
    hn::Vec<decltype(bytes)> both;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(low.raw), "v"(high.raw));
    return both;
  };
  for (Index row = 0; row < rows; ++row) {
    const float* from = input.row(row);
    std::uint8_t* to = output.row(row);
    const auto rest = [&](Index at) MORTAR_LAMBDA {
      return at < columns ? load(from + at, lanes_at(at, columns)) : zero();
    };
    Index at = 0;
    for (; at + 2 * lanes <= columns; at += 2 * lanes) {
      hn::StoreU(narrow(load(from + at), load(from + at + lanes)), bytes, to + 2 * at);
    }
    for (; 2 * at < size; at += 2 * lanes) {
      hn::StoreN(narrow(rest(at), rest(at + lanes)), bytes, to + 2 * at, size - 2 * at);
    }
  }
}
#endif

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();

namespace mortar::fast_cpu {

extern const DotKernels MORTAR_ISA_DOTS;
constinit const DotKernels MORTAR_ISA_DOTS{
    .cost = MORTAR_ISA::has_dot ? 0.3
            : HWY_ARCH_X86      ? 0.6
                                : 1.5,
    .depth_unit = MORTAR_ISA::has_dot ? quad : 2 * quad,
    .left_offset = MORTAR_ISA::has_dot && !MORTAR_ISA::dots_unsigned ? 128 : 0,
    .sums_in_shorts = !MORTAR_ISA::has_dot,
    .trails_runtime = !MORTAR_ISA::has_dot && !HWY_ARCH_X86,
    .sum_bytes = MORTAR_ISA::sum_bytes,
#if MORTAR_DOT == MORTAR_DOT_EVEX
    .sum_bfloats = MORTAR_ISA::sum_bfloats,
    .to_bfloats = MORTAR_ISA::to_bfloats,
#endif
    .sum_blocks = MORTAR_ISA::sum_blocks,
#if MORTAR_HAS_RUNS
    .runs = &MORTAR_ISA::run_kernels,
#endif
};

}  // namespace mortar::fast_cpu
