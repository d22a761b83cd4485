// The transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3), and of every scheme's filters.

#include "fast_cpu/kernels/winograd.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

/// A `guarded` tile may touch the padding or have too few channels.
template <int span, bool guarded>
HWY_INLINE void input_tile(const WinogradTiles& tiles, const float* const* rows, Index x,
                           Index channel, float* planes) {
  const Index count = lanes_at(channel, tiles.channels);
  Vector across[span][span];
  for (int y = 0; y < span; ++y) {
    Vector values[span];
    MORTAR_UNROLL
    for (int column = 0; column < span; ++column) {
      const Index offset = (x + column) * tiles.channels + channel;
      if (!guarded) {
        values[column] = load(rows[y] + offset);
      } else if (rows[y] != nullptr && Range{0, tiles.width}.contains(x + column)) {
        values[column] = load(rows[y] + offset, count);
      } else {
        values[column] = zero();
      }
    }
    Transforms<span - 2, 3>::input(values, across[y]);
  }
  for (int column = 0; column < span; ++column) {
    Vector values[span];
    Vector results[span];
    MORTAR_UNROLL
    for (int y = 0; y < span; ++y) values[y] = across[y][column];
    Transforms<span - 2, 3>::input(values, results);
    MORTAR_UNROLL
    for (int y = 0; y < span; ++y) {
      store(results[y], planes + (y * span + column) * tiles.planes.pitch);
    }
  }
}

template <int size>
HWY_NOINLINE void input_tiles(const WinogradTiles tiles, const float* const* rows) {
  constexpr int span = size + 2;
  const bool has_all_rows = std::find(rows, rows + span, nullptr) == rows + span;
  float* planes = tiles.planes.data;
  for (Index tile = 0; tile < tiles.count; ++tile) {
    const Index x = tiles.first_x + tile * size;
    const bool is_inside = has_all_rows && x >= 0 && x + span <= tiles.width;
    for (Index channel = 0; channel < tiles.channels; channel += lanes, planes += lanes) {
      if (is_inside && channel + lanes <= tiles.channels) {
        input_tile<span, false>(tiles, rows, x, channel, planes);
      } else {
        input_tile<span, true>(tiles, rows, x, channel, planes);
      }
    }
  }
}

template <int size>
HWY_INLINE void output_tile(const WinogradTiles& tiles, const WinogradOutput& output, Index x,
                            Index channel, const float* planes, Vector (&sizes)[size][size],
                            Vector& unseen) {
  constexpr int span = size + 2;
  const Index count = lanes_at(channel, tiles.channels);
  const Index columns = tiles.width - x;
  const Index offset = x * output.pitch + channel;
  Vector down[span][size];
  MORTAR_UNROLL
  for (int column = 0; column < span; ++column) {
    Vector values[span];
    MORTAR_UNROLL
    for (int y = 0; y < span; ++y) {
      values[y] = load(planes + (y * span + column) * tiles.planes.pitch, count);
    }
    // With zeros in the filters, a huge input may reach no output, but it shows in one of these.
    if (column <= 1 || column == span - 1) unseen = hn::Add(unseen, hn::Abs(values[1]));
    if (column == 1) {
      unseen = hn::Add(unseen, hn::Add(hn::Abs(values[0]), hn::Abs(values[span - 1])));
    }
    Transforms<size, 3>::output(values, down[column]);
  }
  const Vector bias = load(output.bias + channel, count);
  const bool in_registers = runs_in_registers(output.epilogue);
  for (int y = 0; y < size; ++y) {
    Vector values[span];
    Vector results[size];
    Vector residuals[size];
    MORTAR_UNROLL
    for (int column = 0; column < span; ++column) values[column] = down[column][y];
    Transforms<size, 3>::output(values, results);
    MORTAR_UNROLL
    for (int column = 0; column < size; ++column) {
      results[column] = hn::Add(results[column], bias);
      sizes[y][column] = hn::Add(sizes[y][column], hn::Abs(results[column]));
    }
    if (output.rows[y] == nullptr) continue;
    MORTAR_UNROLL
    for (int column = 0; column < size; ++column) {
      residuals[column] = zero();
      if (output.residuals[y] != nullptr && column < columns) {
        residuals[column] = load(output.residuals[y] + offset + column * output.pitch, count);
      }
      if (output.residual_first) results[column] = hn::Add(results[column], residuals[column]);
    }
    if (in_registers) finish(output.epilogue, results);
    MORTAR_UNROLL
    for (int column = 0; column < size; ++column) {
      if (in_registers && !output.residual_first) {
        results[column] = hn::Add(results[column], residuals[column]);
      }
      if (column < columns) {
        store(results[column], output.rows[y] + offset + column * output.pitch, count);
      }
    }
  }
}

/// `sizes` add up, over the lanes, to the size of each pixel. Those past the image only add errors.
template <int size>
HWY_INLINE bool is_spoilt(const Vector (&sizes)[size][size], Vector unseen, Index height,
                          Index width) {
  Vector total = unseen;
  Vector least = sizes[0][0];
  MORTAR_UNROLL
  for (int at = 0; at < size * size; ++at) {
    total = hn::Add(total, sizes[at / size][at % size]);
    if (at / size < height && at % size < width)
      least = hn::Min(least, sizes[at / size][at % size]);
  }
  // Up to this ratio, the error is about 1e-5 of the smallest pixel.
  constexpr float ratio = 512;
  if (HWY_LIKELY(sum_of(hn::NegMulAdd(splat(ratio), least, total)) <= 0)) return false;
  const float whole = sum_of(total);
  for (int at = 0; at < size * size; ++at) {
    if (at / size < height && at % size < width &&
        !(whole - ratio * sum_of(sizes[at / size][at % size]) <= 0))
      return true;
  }
  return false;
}

template <int size>
HWY_NOINLINE void output_tiles(const WinogradTiles tiles, const WinogradOutput& output) {
  const float* planes = tiles.planes.data;
  for (Index tile = 0; tile < tiles.count; ++tile) {
    const Index x = tiles.first_x + tile * size;
    Vector sizes[size][size];
    Vector unseen = zero();
    MORTAR_UNROLL
    for (int at = 0; at < size * size; ++at) sizes[at / size][at % size] = zero();
    for (Index channel = 0; channel < tiles.channels; channel += lanes, planes += lanes) {
      output_tile<size>(tiles, output, x, channel, planes, sizes, unseen);
    }
    output.is_spoilt[tile] = is_spoilt(sizes, unseen, output.height, tiles.width - x);
  }
}

template <int size>
HWY_NOINLINE void square_filters(const float* const* taps, float* const* planes, Index count) {
  constexpr int span = size + 2;
  for (Index at = 0; at < count; at += lanes) {
    Vector across[3][span];
    MORTAR_UNROLL
    for (int y = 0; y < 3; ++y) {
      const Vector row[3] = {load(taps[3 * y] + at), load(taps[3 * y + 1] + at),
                             load(taps[3 * y + 2] + at)};
      Transforms<size, 3>::filter(row, across[y]);
    }
    MORTAR_UNROLL
    for (int x = 0; x < span; ++x) {
      const Vector column[3] = {across[0][x], across[1][x], across[2][x]};
      Vector results[span];
      Transforms<size, 3>::filter(column, results);
      MORTAR_UNROLL
      for (int y = 0; y < span; ++y) store(results[y], planes[y * span + x] + at);
    }
  }
}

template <int length>
HWY_NOINLINE void linear_filters(const float* const* taps, float* const* planes, Index count) {
  using Scheme = Transforms<sequence_tile, length>;
  for (Index at = 0; at < count; at += lanes) {
    Vector values[length];
    Vector results[Scheme::span];
    MORTAR_UNROLL
    for (int tap = 0; tap < length; ++tap)
      values[tap] = taps[tap] != nullptr ? load(taps[tap] + at) : zero();
    Scheme::filter(values, results);
    MORTAR_UNROLL
    for (int plane = 0; plane < Scheme::span; ++plane) {
      if (planes[plane] != nullptr) store(results[plane], planes[plane] + at);
    }
  }
}

}  // namespace

void winograd_filters(const WinogradScheme& scheme, const float* const* taps, float* const* planes,
                      Index size) {
  if (scheme.is_square)
    return (scheme.outputs == 4 ? square_filters<4> : square_filters<2>)(taps, planes, size);
  static constexpr decltype(&linear_filters<2>) by_taps[] = {linear_filters<2>, linear_filters<3>,
                                                             linear_filters<4>, linear_filters<5>};
  by_taps[scheme.taps - 2](taps, planes, size);
}

void winograd_input(const WinogradTiles& tiles, const float* const* rows) {
  (tiles.size == 4 ? input_tiles<4> : input_tiles<2>)(tiles, rows);
}

void winograd_output(const WinogradTiles& tiles, const WinogradOutput& output) {
  (tiles.size == 4 ? output_tiles<4> : output_tiles<2>)(tiles, output);
  if (runs_in_registers(output.epilogue)) return;
  const Index offset = tiles.first_x * output.pitch;
  const Index pixels = std::min(tiles.count * tiles.size, tiles.width - tiles.first_x);
  for (Index y = 0; y < tiles.size; ++y) {
    if (output.rows[y] == nullptr) continue;
    const Target row{output.rows[y] + offset, output.pitch};
    activate(output.epilogue, {row.data, row.pitch}, row, pixels, tiles.channels);
    if (output.residuals[y] != nullptr && !output.residual_first) {
      combine(Arithmetic::add, {{row.data, row.pitch}}, {{output.residuals[y] + offset, row.pitch}},
              row, pixels, tiles.channels);
    }
  }
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
