// Matrix products, and through runs of pointers every convolution that is not depthwise.

#include "fast_cpu/kernels/functions.hpp"
#include "fast_cpu/kernels/streams.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

constexpr int widest_panel = has_32_registers ? 4 : 3;
constexpr bool pairs_depths = HWY_TARGET == HWY_AVX3;

/// The most rows whose sums fit the registers beside one row of weights.
constexpr int tile_rows(int vectors) {
  if (has_32_registers) return vectors == 4 ? 6 : 8;
  if (vectors == 1) return 8;
  return vectors == 2 ? 6 : 4;
}

/// With 16 registers a depth is so few instructions that the loop's own would slow it down.
constexpr int depths_at_once(int rows, int vectors) {
  return HWY_TARGET == HWY_AVX2 && rows * vectors == 12 ? 2 : 1;
}

/// One panel of weights, or as much of its depth as stays in the cache while all rows pass.
struct Block {
  const float* weights = nullptr;
  Index column = 0;
  Index width = 0;
  Range taps;
  Range run;
  bool is_first = false;
  bool is_last = false;
  const float* upcoming = nullptr;
  Index upcoming_size = 0;
};

/// Fetches the next block's weights evenly during this one's work, so that no tile waits for
/// memory.
struct Fetcher {
  const char* next = nullptr;
  Index step = 0;  ///< in bytes

  HWY_INLINE void fetch() {
    MORTAR_PREFETCH(next);
    next += step;
  }
};

/// False if they are all padding.
template <int rows>
HWY_INLINE bool find_runs(const Product& product, Index tap, Index row,
                          const float* (&runs)[rows]) {
  if (product.runs == nullptr) {
    MORTAR_UNROLL
    for (int r = 0; r < rows; ++r) runs[r] = product.left.row(row + r);
    return true;
  }
  const float* const* table = product.runs + tap * product.rows + row;
  Index padded = 0;
  while (padded < rows && table[padded] == product.padding) ++padded;
  MORTAR_UNROLL
  for (int r = 0; r < rows; ++r) runs[r] = table[r];
  return padded < rows;
}

/// Neighbouring floats, repeated across the vector.
template <int count>
HWY_INLINE Vector repeat(const float* from) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (count == 2) {
    double pair = 0;
    hwy::CopyBytes<sizeof pair>(from, &pair);
    return hn::BitCast(floats, hn::Set(hn::Repartition<double, Floats>(), pair));
  }
#endif
  return splat(*from);
}

#if HWY_TARGET == HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
/// This tile needs all 16 registers, and whether GCC spills one depends on the code around it.
HWY_INLINE void add_four_by_three(const float* const (&runs)[4], Index k, const float* weights,
                                  Vector (&sums)[12]) {
#define MORTAR_ROW(left, first, second, third) \
  "vbroadcastss " left                         \
  ", %%ymm15\n\t"                              \
  "vfmadd231ps %%ymm12, %%ymm15, " first       \
  "\n\t"                                       \
  "vfmadd231ps %%ymm13, %%ymm15, " second      \
  "\n\t"                                       \
  "vfmadd231ps %%ymm14, %%ymm15, " third "\n\t"
  asm volatile(
      "vmovups (%16), %%ymm12\n\t"
      "vmovups 32(%16), %%ymm13\n\t"
      "vmovups 64(%16), %%ymm14\n\t"  //
      MORTAR_ROW("%12", "%0", "%1", "%2") MORTAR_ROW("%13", "%3", "%4", "%5")
          MORTAR_ROW("%14", "%6", "%7", "%8") MORTAR_ROW("%15", "%9", "%10", "%11")
      : "+x"(sums[0].raw), "+x"(sums[1].raw), "+x"(sums[2].raw), "+x"(sums[3].raw),
        "+x"(sums[4].raw), "+x"(sums[5].raw), "+x"(sums[6].raw), "+x"(sums[7].raw),
        "+x"(sums[8].raw), "+x"(sums[9].raw), "+x"(sums[10].raw), "+x"(sums[11].raw)
      : "m"(runs[0][k]), "m"(runs[1][k]), "m"(runs[2][k]), "m"(runs[3][k]), "r"(weights),
        "m"(*reinterpret_cast<const float (*)[3 * lanes]>(weights))
      : "xmm12", "xmm13", "xmm14", "xmm15");
#undef MORTAR_ROW
}
#endif

template <int rows, int vectors, int depths>
HWY_INLINE void add_products(const float* const (&runs)[rows], Index k, const float* weights,
                             Vector (&sums)[rows * vectors]) {
#if HWY_TARGET == HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
  if constexpr (rows == 4 && vectors == 3) return add_four_by_three(runs, k, weights, sums);
#endif
  Vector right[vectors];
  MORTAR_UNROLL
  for (int v = 0; v < vectors; ++v) right[v] = load(weights + v * lanes);
  MORTAR_UNROLL
  for (int r = 0; r < rows; ++r) {
    const Vector left = repeat<depths>(runs[r] + k);
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) {
      sums[r * vectors + v] = hn::MulAdd(left, right[v], sums[r * vectors + v]);
    }
  }
}

template <int rows, int vectors, int depths>
HWY_INLINE void accumulate(const Product& product, const Block& block, Index row, Fetcher& fetcher,
                           Vector (&sums)[rows * vectors]) {
  const float* weights = block.weights;
  for (Index tap = block.taps.begin; tap < block.taps.end; ++tap) {
    const float* runs[rows];
    if (!find_runs(product, tap, row, runs)) {
      weights += block.run.size() / depths * vectors * lanes;
      continue;
    }
    const Index end = product.run_offset + block.run.end;
    Index k = product.run_offset + block.run.begin;
    constexpr int unrolled = depths_at_once(rows, vectors);
    for (; unrolled > 1 && k + unrolled <= end; k += unrolled) {
      fetcher.fetch();
      MORTAR_UNROLL
      for (int at = 0; at < unrolled; ++at, weights += vectors * lanes) {
        add_products<rows, vectors, 1>(runs, k + at, weights, sums);
      }
    }
    for (; k < end; k += depths, weights += vectors * lanes) {
      if (unrolled == 1) fetcher.fetch();
      add_products<rows, vectors, depths>(runs, k, weights, sums);
    }
  }
}

#if HWY_TARGET == HWY_AVX3
/// The sums of a paired panel, whose last vector comes out half full.
template <int rows, int vectors>
HWY_INLINE void accumulate_pairs(const Product& product, const Block& block, Index row,
                                 Fetcher& fetcher, Vector (&sums)[rows * vectors]) {
  constexpr int halves = 2 * vectors - 1;
  Vector pairs[rows * halves];
  MORTAR_UNROLL
  for (Vector& pair : pairs) pair = zero();
  accumulate<rows, halves, 2>(product, block, row, fetcher, pairs);
  MORTAR_UNROLL
  for (int r = 0; r < rows; ++r) {
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const Vector low = pairs[r * halves + 2 * v];
      const Vector high = pairs[r * halves + std::min(2 * v + 1, halves - 1)];
      sums[r * vectors + v] =
          hn::Add(hn::ConcatEven(floats, high, low), hn::ConcatOdd(floats, high, low));
    }
  }
}
#endif

template <int rows, int vectors>
HWY_INLINE void add_tile(Source addend, Index last_lanes, Vector (&sums)[rows * vectors]) {
  MORTAR_UNROLL
  for (int r = 0; r < rows; ++r) {
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const float* from = addend.row(r) + v * lanes;
      const Vector value = v + 1 < vectors ? load(from) : load(from, last_lanes);
      sums[r * vectors + v] = hn::Add(sums[r * vectors + v], value);
    }
  }
}

template <int rows, int vectors>
HWY_INLINE void gate_tile(const float* gate, Index last_lanes, Vector (&sums)[rows * vectors]) {
  MORTAR_UNROLL
  for (int v = 0; v < vectors; ++v) {
    const Vector factor = load(gate + v * lanes, v + 1 < vectors ? lanes : last_lanes);
    MORTAR_UNROLL
    for (int r = 0; r < rows; ++r) sums[r * vectors + v] = hn::Mul(sums[r * vectors + v], factor);
  }
}

template <int rows, int vectors>
HWY_INLINE void store_tile(const Vector (&sums)[rows * vectors], Index last_lanes, Target output) {
  MORTAR_UNROLL
  for (int r = 0; r < rows; ++r) {
    MORTAR_UNROLL
    for (int v = 0; v + 1 < vectors; ++v) store(sums[r * vectors + v], output.row(r) + v * lanes);
    store(sums[r * vectors + vectors - 1], output.row(r) + (vectors - 1) * lanes, last_lanes);
  }
}

/// The processor does not foresee a tile's few lines in each of several rows.
template <int rows, int vectors>
HWY_INLINE void fetch_tile(const Product& product, const Block& block, Index row) {
  const bool has_residual = block.is_last && product.residual.data != nullptr;
  for (Index r = row; r < row + rows; ++r) {
    MORTAR_UNROLL
    for (Index at = 0; at < vectors * lanes; at += 16) {
      MORTAR_PREFETCH_TO_WRITE(product.output.row(r) + block.column + at);
      if (has_residual) MORTAR_PREFETCH(product.residual.row(r) + block.column + at);
    }
  }
}

template <int rows, int vectors>
HWY_INLINE void finish_tile(const Product& product, const Block& block, Index row,
                            Vector (&sums)[rows * vectors]) {
  const Index last_lanes = block.width - (vectors - 1) * lanes;
  const Target output{product.output.row(row) + block.column, product.output.pitch};
  const Source stored{output.data, output.pitch};
  if (!block.is_first) {
    add_tile<rows, vectors>(stored, last_lanes, sums);
  } else if (product.bias != nullptr) {
    add_tile<rows, vectors>({product.bias + block.column, 0}, last_lanes, sums);
  }

  if (block.is_last && product.gate != nullptr) {
    gate_tile<rows, vectors>(product.gate + block.column, last_lanes, sums);
  }
  const bool in_registers = runs_in_registers(product.epilogue);
  const bool has_residual = block.is_last && product.residual.data != nullptr;
  Source residual;
  if (has_residual) residual = {product.residual.row(row) + block.column, product.residual.pitch};
  if (has_residual && product.residual_first) add_tile<rows, vectors>(residual, last_lanes, sums);
  if (block.is_last && in_registers) {
    finish(product.epilogue, sums);
    if (has_residual && !product.residual_first) {
      add_tile<rows, vectors>(residual, last_lanes, sums);
    }
  }
  store_tile<rows, vectors>(sums, last_lanes, output);

  if (block.is_last && !in_registers) {
    activate(product.epilogue, stored, output, rows, block.width);
    if (has_residual && !product.residual_first) {
      combine(Arithmetic::add, {stored}, {residual}, output, rows, block.width);
    }
  }
}

template <int rows, int vectors, bool paired>
HWY_INLINE void multiply_tile(const Product& product, const Block& block, Index row,
                              Fetcher& fetcher) {
  if (product.is_far) fetch_tile<rows, vectors>(product, block, row);
  Vector sums[rows * vectors];
  if constexpr (paired) {
#if HWY_TARGET == HWY_AVX3
    accumulate_pairs<rows, vectors>(product, block, row, fetcher, sums);
#endif
  } else {
    MORTAR_UNROLL
    for (Vector& sum : sums) sum = zero();
    accumulate<rows, vectors, 1>(product, block, row, fetcher, sums);
  }
  finish_tile<rows, vectors>(product, block, row, sums);
}

/// Takes tiles of `rows` rows from `row` on, and leaves the rest to smaller tiles.
template <int rows, int vectors, bool paired>
HWY_NOINLINE void multiply_rows(const Product& product, const Block& block, Index row) {
  Fetcher fetcher{reinterpret_cast<const char*>(block.weights)};
  if (row == 0 && rows <= product.rows && block.upcoming_size > 0) {
    constexpr Index line = 64;
    const Index steps = product.rows / rows * block.taps.size() * block.run.size() /
                        (paired ? 2 : depths_at_once(rows, vectors));
    const Index bytes = block.upcoming_size * Index{sizeof(float)};
    fetcher = {reinterpret_cast<const char*>(block.upcoming),
               std::min(bytes / std::max<Index>(steps, 1), line)};
  }
  for (; row + rows <= product.rows; row += rows) {
    multiply_tile<rows, vectors, paired>(product, block, row, fetcher);
  }
  if constexpr (rows > 1) {
    constexpr int fewer = rows > 4 ? 4 : rows / 2;
    if (row < product.rows) multiply_rows<fewer, vectors, paired>(product, block, row);
  }
}

template <int vectors = widest_panel>
void multiply_block(const Product& product, const Block& block, bool paired) {
  if constexpr (vectors > 1) {
    if (block.width <= (vectors - 1) * lanes) {
      return multiply_block<vectors - 1>(product, block, paired);
    }
  }
  if constexpr (pairs_depths && vectors <= 2) {
    if (paired) return multiply_rows<tile_rows(vectors), vectors, true>(product, block, 0);
  }
  multiply_rows<tile_rows(vectors), vectors, false>(product, block, 0);
}

/// All the rows, by every `apart`th column's panel from the block's up to `end`. The panels take
/// turns, a few depths at a time, and the sums are just those that tiles give.
template <int rows = few_rows>
void multiply_in_turns(const Product& product, Block block, Index apart, Index end) {
  if constexpr (rows > 1) {
    if (product.rows < rows) return multiply_in_turns<rows - 1>(product, block, apart, end);
  }
  constexpr int size = rows * widest_panel;
  constexpr Index turn = 2 * rows;
  const Index count = divide_up(end - block.column, apart);
  const float* runs[rows];
  find_runs(product, 0, 0, runs);
  Vector totals[memory_streams][size];
  for (auto& sums : totals) {
    for (Vector& sum : sums) sum = zero();
  }
  for (Index first = block.run.begin; first < block.run.end; first += turn) {
    for (Index panel = 0; panel < count; ++panel) {
      const float* weights =
          product.weights + (block.column + panel * apart) * product.panels.depth;
      Vector sums[size];
      MORTAR_UNROLL
      for (int at = 0; at < size; ++at) sums[at] = totals[panel][at];
      for (Index k = first; k < std::min(first + turn, block.run.end); ++k) {
        add_products<rows, widest_panel, 1>(runs, k, weights + k * widest_panel * lanes, sums);
      }
      MORTAR_UNROLL
      for (int at = 0; at < size; ++at) totals[panel][at] = sums[at];
    }
  }
  for (Index panel = 0; panel < count; ++panel, block.column += apart) {
    finish_tile<rows, widest_panel>(product, block, 0, totals[panel]);
  }
}

/// Takes the whole panels of a product that waits for memory. Returns the first column that is
/// left.
Index multiply_few_rows(const Product& product, Index run_step) {
  const Panels& panels = product.panels;
  const Index begin = product.columns.begin;
  const Index count = (std::min(product.columns.end, panels.columns) - begin) / panels.width;
  if (product.rows > few_rows || product.rows == 0 || product.runs != nullptr ||
      panels.depth == 0 || panels.width != widest_panel * lanes || count < 2) {
    return begin;
  }
  const Index apart = divide_up(count, memory_streams) * panels.width;
  const Index end = begin + count * panels.width;
  for (Index column = begin; column < begin + apart; column += panels.width) {
    for (Index k = 0; k < panels.depth; k += run_step) {
      const Block block{.column = column,
                        .width = panels.width,
                        .run = {k, std::min(k + run_step, panels.depth)},
                        .is_first = k == 0,
                        .is_last = k + run_step >= panels.depth};
      multiply_in_turns(product, block, apart, end);
    }
  }
  return end;
}

Index panel_vectors(Index vectors) {
  // A last panel of one vector has too few sums to hide the loads.
  if (has_32_registers) {
    if (vectors % 4 == 0) return 4;
    return vectors % 3 == 0 || (vectors % 3 == 2 && vectors % 4 != 3) ? 3 : 4;
  }
  // Three need the fewest loads for each product.
  return vectors % 3 == 1 && vectors < 12 ? 2 : 3;
}

}  // namespace

Panels plan_panels(Index depth, Index run, Index columns) {
  Panels panels{.depth = depth, .columns = columns};
  panels.width = panel_vectors(divide_up(columns, lanes)) * lanes;
  const Index last = columns - std::max<Index>(columns - 1, 0) / panels.width * panels.width;
  const Index halves = divide_up(2 * last, lanes);
  panels.paired = pairs_depths && run % 2 == 0 && depth >= 16 && (halves == 1 || halves == 3);
  panels.size = depth * (round_up(columns, lanes) - (panels.paired ? lanes / 2 : 0));
  return panels;
}

void multiply(const Product& product) {
  constexpr Index block_floats = 48 * 1024;

  const Panels& panels = product.panels;
  const Index run = panels.depth / product.taps;
  const float* weights_end = product.weights + panels.size;
  const Index deepest = block_floats / panels.width;
  // Blocks hold whole taps if they can, and even parts of one otherwise.
  const bool is_deep = panels.depth > deepest;
  const Index run_step = run > deepest ? round_up(divide_up(run, divide_up(run, deepest)), 2) : run;
  const Index tap_step = is_deep ? std::max<Index>(deepest / run, 1) : product.taps;

  for (Index column = multiply_few_rows(product, run_step); column < product.columns.end;
       column += panels.width) {
    Block block{.weights = product.weights + column * panels.depth,
                .column = column,
                .width = std::min(panels.width, panels.columns - column),
                .is_first = true};
    const bool paired = panels.paired && column + panels.width >= panels.columns;
    const Index padded_width = round_up(block.width, lanes) - (paired ? lanes / 2 : 0);
    while (!block.is_last) {
      if (block.is_first || block.run.end == run) {
        block.taps = {block.taps.end, std::min(block.taps.end + tap_step, product.taps)};
        block.run = {};
      }
      block.run = {block.run.end, std::min(block.run.end + run_step, run)};
      block.is_last = block.taps.end == product.taps && block.run.end == run;
      const Index size = block.taps.size() * block.run.size() * padded_width;
      block.upcoming = block.weights + size;
      block.upcoming_size = std::min<Index>(size, weights_end - block.upcoming);
      if (block.upcoming == weights_end) {
        block.upcoming = product.ahead.data();
        block.upcoming_size = std::min<Index>(size, std::ssize(product.ahead));
      }
      multiply_block(product, block, paired);
      block.weights += size;
      block.is_first = false;
    }
  }
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
