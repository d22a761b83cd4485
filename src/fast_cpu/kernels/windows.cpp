// Depthwise convolution and pooling over channels-last rows.

#include "fast_cpu/kernels/functions.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

/// Makes the compiler step an address along. It would work out every multiple in advance, and then
/// have no registers left to hold them.
template <typename Value>
HWY_INLINE void keep_in_register([[maybe_unused]] Value& value) {
#if !HWY_COMPILER_MSVC
  asm("" : "+r"(value));
#endif
}

/// The neighbouring outputs in a tile of a depthwise convolution, for one vector of channels.
constexpr int tile_pixels = 8;
/// In place of a size and a stride that the compiler knows.
constexpr int any = 0;

/// A `guarded` tile may hang over the row, or have fewer channels than a vector.
struct Tile {
  Index x = 0;
  Index channel = 0;
  Index count = lanes;
};

template <bool guarded>
HWY_INLINE Vector load_for(const Tile& tile, const float* from) {
  return guarded ? load(from, tile.count) : load(from);
}

/// Adds one input row's share. Each input is loaded once and feeds every output that it touches.
template <int size, int stride, bool guarded>
HWY_INLINE void add_row(const Slide& slide, const Tile& tile, const float* input,
                        const float* weights, Vector (&sums)[tile_pixels]) {
  Vector taps[size];
  MORTAR_UNROLL
  for (Vector& tap : taps) {
    tap = load_for<guarded>(tile, weights);
    weights += slide.channels;
    keep_in_register(weights);
  }
  const Index first = tile.x * stride - slide.pad;
  const Range inside{-first, slide.input_width - first};
  Index offset = first * slide.channels + tile.channel;
  MORTAR_UNROLL
  for (int column = 0; column < (tile_pixels - 1) * stride + size;
       ++column, offset += slide.channels) {
    keep_in_register(offset);
    if (guarded && !inside.contains(column)) continue;
    const Vector value = load_for<guarded>(tile, input + offset);
    MORTAR_UNROLL
    for (int pixel = 0; pixel < tile_pixels; ++pixel) {
      const int tap = column - pixel * stride;
      if (tap >= 0 && tap < size) sums[pixel] = hn::MulAdd(value, taps[tap], sums[pixel]);
    }
  }
}

template <bool guarded>
HWY_INLINE void add_any_row(const Slide& slide, const Tile& tile, const float* input,
                            const float* weights, Vector (&sums)[tile_pixels]) {
  const Index step = slide.stride * slide.channels;
  const Range inside{0, slide.input_width * slide.channels};
  for (Index tap = 0; tap < slide.size; ++tap) {
    const Vector weight = load_for<guarded>(tile, weights + tap * slide.channels);
    const Index column = tile.x * slide.stride - slide.pad + tap * slide.dilation;
    const Index start = column * slide.channels + tile.channel;
    MORTAR_UNROLL
    for (int pixel = 0; pixel < tile_pixels; ++pixel) {
      const Index offset = start + pixel * step;
      if (guarded && !inside.contains(offset)) continue;
      sums[pixel] = hn::MulAdd(load_for<guarded>(tile, input + offset), weight, sums[pixel]);
    }
  }
}

template <int size, int stride, bool guarded>
HWY_INLINE void depthwise_tile(const WindowRow& row, const Slide& slide, const Epilogue& epilogue,
                               const Tile& tile) {
  Vector sums[tile_pixels];
  const Vector bias = load_for<guarded>(tile, row.bias + tile.channel);
  MORTAR_UNROLL
  for (Vector& sum : sums) sum = bias;
  for (Index y = 0; y < row.input_count; ++y) {
    const float* weights = row.weights + y * slide.size * slide.channels + tile.channel;
    if constexpr (size == any) {
      add_any_row<guarded>(slide, tile, row.inputs[y], weights, sums);
    } else {
      add_row<size, stride, guarded>(slide, tile, row.inputs[y], weights, sums);
    }
  }
  finish(epilogue, sums);
  float* output = row.output;
  Index place = tile.x * slide.channels + tile.channel;
  MORTAR_UNROLL
  for (int pixel = 0; pixel < tile_pixels; ++pixel, place += slide.channels) {
    keep_in_register(place);
    if (!guarded) {
      store(sums[pixel], output + place);
    } else if (tile.x + pixel < slide.output_width) {
      store(sums[pixel], output + place, tile.count);
    }
  }
}

template <int size, int stride>
HWY_NOINLINE void depthwise_tiles(const WindowRow* rows, Index row_count) {
  // Copies cannot alias the output, so their fields stay in registers.
  const Slide slide = rows->slide;
  const Epilogue epilogue = runs_in_registers(rows->epilogue) ? rows->epilogue : Epilogue();
  const Index reach = (tile_pixels - 1) * slide.stride + (slide.size - 1) * slide.dilation + 1;
  for (Index x = 0; x < slide.output_width; x += tile_pixels) {
    const Index first = x * slide.stride - slide.pad;
    const bool is_whole = first >= 0 && first + reach <= slide.input_width &&
                          x + tile_pixels <= slide.output_width && slide.channels >= lanes;
    for (Index channel = 0; channel < slide.channels; channel += lanes) {
      for (const WindowRow* row = rows; row != rows + row_count; ++row) {
        if (is_whole) {
          // The last vector overlaps the one before rather than run short.
          const Tile tile{x, std::min(channel, slide.channels - lanes)};
          depthwise_tile<size, stride, false>(*row, slide, epilogue, tile);
        } else {
          const Tile tile{x, channel, lanes_at(channel, slide.channels)};
          depthwise_tile<size, stride, true>(*row, slide, epilogue, tile);
        }
      }
    }
  }
}

/// A NaN in `value` is passed over, as by the runtime's pooling.
HWY_INLINE Vector larger(Vector value, Vector best) {
  return HWY_ARCH_X86 && lanes > 1 ? hn::Max(value, best)
                                   : hn::IfThenElse(hn::Gt(value, best), value, best);
}

template <bool averages, int vectors>
HWY_INLINE void pool_window(const WindowRow& row, Index x, Range taps, Index channel, Index count) {
  const Slide& slide = row.slide;
  Vector totals[vectors];
  MORTAR_UNROLL
  for (Vector& total : totals)
    total = splat(averages ? 0 : -std::numeric_limits<float>::infinity());
  for (Index y = 0; y < row.input_count; ++y) {
    for (Index tap = taps.begin; tap < taps.end; ++tap) {
      const Index column = x * slide.stride - slide.pad + tap;
      const float* input = row.inputs[y] + column * slide.channels + channel;
      MORTAR_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const Vector value = load(input + v * lanes, count);
        totals[v] = averages ? hn::Add(totals[v], value) : larger(value, totals[v]);
      }
    }
  }
  MORTAR_UNROLL
  for (int v = 0; v < vectors; ++v) {
    if (averages) totals[v] = hn::Mul(totals[v], splat(row.weights[x]));
    store(totals[v], row.output + x * slide.channels + channel + v * lanes, count);
  }
}

template <bool averages>
HWY_NOINLINE void pool_windows(const WindowRow& shared) {
  const WindowRow row = shared;
  const Slide& slide = row.slide;
  for (Index x = 0, pixels = 1; x < slide.output_width; x += pixels) {
    const Index first = x * slide.stride - slide.pad;
    const Range taps{std::max<Index>(-first, 0), std::min(slide.size, slide.input_width - first)};
    // Whole windows one pixel apart pool as if they were one pixel with many channels.
    const bool joins = slide.stride == 1 && taps.size() == slide.size;
    pixels =
        joins ? std::min(slide.input_width - slide.size + 1 - first, slide.output_width - x) : 1;
    const Index channels = pixels * slide.channels;
    Index channel = 0;
    for (; channel + 4 * lanes <= channels; channel += 4 * lanes) {
      pool_window<averages, 4>(row, x, taps, channel, lanes);
    }
    for (; channel < channels; channel += lanes) {
      pool_window<averages, 1>(row, x, taps, channel, lanes_at(channel, channels));
    }
  }
}

using RowKernel = void (*)(const WindowRow*, Index);

RowKernel depthwise_kernel(const Slide& slide) {
  if (slide.dilation == 1 && slide.stride == 1) {
    if (slide.size == 3) return depthwise_tiles<3, 1>;
    if (slide.size == 5) return depthwise_tiles<5, 1>;
    if (slide.size == 7) return depthwise_tiles<7, 1>;
    if (slide.size == 9) return depthwise_tiles<9, 1>;
  }
  if (slide.dilation == 1 && slide.stride == 2) {
    if (slide.size == 3) return depthwise_tiles<3, 2>;
    if (slide.size == 5) return depthwise_tiles<5, 2>;
  }
  return depthwise_tiles<any, any>;
}

}  // namespace

void depthwise(const WindowRow* rows, Index count) {
  depthwise_kernel(rows->slide)(rows, count);
  if (runs_in_registers(rows->epilogue)) return;
  const Index size = rows->slide.output_width * rows->slide.channels;
  for (Index row = 0; row < count; ++row) {
    activate(rows->epilogue, {rows[row].output}, {rows[row].output}, 1, size);
  }
}

void max_pool(const WindowRow& row) { pool_windows<false>(row); }

void average_pool(const WindowRow& row) { pool_windows<true>(row); }

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
