// Depthwise convolution and pooling over channels-last rows.

#include "fast_cpu/kernels/functions.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

/// Makes the compiler step an address along. It would work out every multiple in advance, and then
/// have no registers left to hold them.
template <typename Value>
HWY_INLINE void keep_in_register(Value& value) {
  asm("" : "+r"(value));
}

/// One vector of channels for `pixels` neighbouring outputs. Each input is loaded once and feeds
/// every output that it touches. A `guarded` tile may hang over the row or have too few channels.
template <int size, int stride, int pixels, bool guarded>
HWY_INLINE void depthwise_tile(const WindowRow& row, const Slide& slide, const Epilogue& epilogue,
                               Index x, Index channel, Index count) {
  const Index channels = slide.channels;
  const Index first = x * stride - slide.pad;
  const Range inside{-first, slide.input_width - first};
  Vector sums[pixels];
  const Vector bias = guarded ? load(row.bias + channel, count) : load(row.bias + channel);
  MORTAR_UNROLL
  for (Vector& sum : sums) sum = bias;

  const float* weights = row.weights + channel;
  for (Index y = 0; y < row.input_count; ++y) {
    Vector taps[size];
    MORTAR_UNROLL
    for (Vector& tap : taps) {
      tap = guarded ? load(weights, count) : load(weights);
      weights += channels;
      keep_in_register(weights);
    }
    const float* input = row.inputs[y];
    Index offset = first * channels + channel;
    MORTAR_UNROLL
    for (int column = 0; column < (pixels - 1) * stride + size; ++column, offset += channels) {
      keep_in_register(offset);
      if (guarded && !inside.contains(column)) continue;
      const Vector value = guarded ? load(input + offset, count) : load(input + offset);
      MORTAR_UNROLL
      for (int pixel = 0; pixel < pixels; ++pixel) {
        const int tap = column - pixel * stride;
        if (tap >= 0 && tap < size) sums[pixel] = hn::MulAdd(value, taps[tap], sums[pixel]);
      }
    }
  }

  finish(epilogue, sums);
  float* output = row.output;
  Index place = x * channels + channel;
  const Index wanted = slide.output_width - x;
  MORTAR_UNROLL
  for (int pixel = 0; pixel < pixels; ++pixel, place += channels) {
    keep_in_register(place);
    if (!guarded) {
      store(sums[pixel], output + place);
    } else if (pixel < wanted) {
      store(sums[pixel], output + place, count);
    }
  }
}

template <int size, int stride>
HWY_NOINLINE void depthwise_tiles(const WindowRow* rows, Index row_count) {
  constexpr int pixels = 8;
  // Copies cannot alias the output, so their fields stay in registers.
  const Slide slide = rows->slide;
  const Epilogue epilogue = runs_in_registers(rows->epilogue) ? rows->epilogue : Epilogue();
  const WindowRow* const end = rows + row_count;
  for (Index x = 0; x < slide.output_width; x += pixels) {
    const Index first = x * stride - slide.pad;
    const bool is_inside = first >= 0 && x + pixels <= slide.output_width &&
                           first + (pixels - 1) * stride + size <= slide.input_width;
    for (Index channel = 0; channel < slide.channels; channel += lanes) {
      if (is_inside && slide.channels >= lanes) {
        // The last vector overlaps the one before rather than run short.
        const Index start = std::min(channel, slide.channels - lanes);
        for (const WindowRow* row = rows; row != end; ++row) {
          depthwise_tile<size, stride, pixels, false>(*row, slide, epilogue, x, start, lanes);
        }
      } else {
        const Index count = lanes_at(channel, slide.channels);
        for (const WindowRow* row = rows; row != end; ++row) {
          depthwise_tile<size, stride, pixels, true>(*row, slide, epilogue, x, channel, count);
        }
      }
    }
  }
}

/// The taps of output `x` that fall inside the row.
HWY_INLINE Range taps_inside(const Slide& slide, Index x) {
  const Index first = x * slide.stride - slide.pad;
  Range taps{0, slide.size};
  while (!taps.empty() && first + taps.begin * slide.dilation < 0) ++taps.begin;
  while (!taps.empty() && first + (taps.end - 1) * slide.dilation >= slide.input_width) --taps.end;
  return taps;
}

enum class Reduction : std::uint8_t { weighted, maximum, average };

/// Any window, an output pixel and `vectors` vectors of channels at a time.
template <Reduction reduction, int vectors>
HWY_INLINE void reduce_window(const WindowRow& row, Index x, Range taps, Index channel,
                              Index count) {
  const Slide& slide = row.slide;
  Vector totals[vectors];
  MORTAR_UNROLL
  for (int v = 0; v < vectors; ++v) {
    totals[v] = splat(reduction == Reduction::maximum ? std::numeric_limits<float>::lowest() : 0);
    if (reduction == Reduction::weighted) totals[v] = load(row.bias + channel + v * lanes, count);
  }
  for (Index y = 0; y < row.input_count; ++y) {
    for (Index tap = taps.begin; tap < taps.end; ++tap) {
      const Index column = x * slide.stride - slide.pad + tap * slide.dilation;
      const float* input = row.inputs[y] + column * slide.channels + channel;
      MORTAR_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const Vector value = load(input + v * lanes, count);
        if constexpr (reduction == Reduction::weighted) {
          const float* weights = row.weights + (y * slide.size + tap) * slide.channels + channel;
          totals[v] = hn::MulAdd(value, load(weights + v * lanes, count), totals[v]);
        } else if constexpr (reduction == Reduction::maximum) {
          totals[v] = hn::Max(totals[v], value);
        } else {
          totals[v] = hn::Add(totals[v], value);
        }
      }
    }
  }
  if (reduction == Reduction::weighted && runs_in_registers(row.epilogue)) {
    finish(row.epilogue, totals);
  }
  MORTAR_UNROLL
  for (int v = 0; v < vectors; ++v) {
    if (reduction == Reduction::average) totals[v] = hn::Mul(totals[v], splat(row.weights[x]));
    store(totals[v], row.output + x * slide.channels + channel + v * lanes, count);
  }
}

template <Reduction reduction>
HWY_NOINLINE void reduce_windows(const WindowRow& shared) {
  const WindowRow row = shared;
  const Slide& slide = row.slide;
  for (Index x = 0, pixels = 1; x < slide.output_width; x += pixels) {
    const Range taps = taps_inside(slide, x);
    // Whole windows one pixel apart pool as if they were one pixel with many channels.
    const bool joins =
        reduction != Reduction::weighted && slide.stride == 1 && taps.size() == slide.size;
    pixels = joins ? slide.input_width + slide.pad - slide.size + 1 - x : 1;
    const Index channels = pixels * slide.channels;
    Index channel = 0;
    for (; channel + 4 * lanes <= channels; channel += 4 * lanes) {
      reduce_window<reduction, 4>(row, x, taps, channel, lanes);
    }
    for (; channel < channels; channel += lanes) {
      reduce_window<reduction, 1>(row, x, taps, channel, lanes_at(channel, channels));
    }
  }
}

void depthwise_windows(const WindowRow* rows, Index count) {
  for (Index row = 0; row < count; ++row) reduce_windows<Reduction::weighted>(rows[row]);
}

using RowKernel = void (*)(const WindowRow*, Index);

RowKernel depthwise_kernel(const Slide& slide) {
  if (slide.dilation == 1 && slide.stride == 1) {
    if (slide.size == 3) return depthwise_tiles<3, 1>;
    if (slide.size == 5) return depthwise_tiles<5, 1>;
    if (slide.size == 7) return depthwise_tiles<7, 1>;
  }
  if (slide.dilation == 1 && slide.stride == 2) {
    if (slide.size == 3) return depthwise_tiles<3, 2>;
    if (slide.size == 5) return depthwise_tiles<5, 2>;
  }
  return depthwise_windows;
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

void max_pool(const WindowRow& row) { reduce_windows<Reduction::maximum>(row); }

void average_pool(const WindowRow& row) { reduce_windows<Reduction::average>(row); }

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
