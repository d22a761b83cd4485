// The input and output transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3). The planes follow the
// interpolation points: zero, then each point and its negative, then infinity.

#include "fast_cpu/kernels/functions.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

constexpr float near = winograd_near;
constexpr float far = winograd_far;

HWY_INLINE Vector plus(Vector sum, float factor, Vector value) {
  return hn::MulAdd(splat(factor), value, sum);
}

HWY_INLINE Vector minus(Vector sum, float factor, Vector value) {
  return hn::NegMulAdd(splat(factor), value, sum);
}

HWY_INLINE void transform_input(const Vector (&in)[4], Vector (&out)[4]) {
  out[0] = hn::Sub(in[2], in[0]);
  out[1] = hn::Add(in[2], in[1]);
  out[2] = hn::Sub(in[2], in[1]);
  out[3] = hn::Sub(in[3], in[1]);
}

HWY_INLINE void transform_input(const Vector (&in)[6], Vector (&out)[6]) {
  constexpr float squares_sum = near * near + far * far;
  constexpr float squares_product = near * near * far * far;
  const Vector near_even = minus(in[4], far * far, in[2]);
  const Vector near_odd = minus(in[3], far * far, in[1]);
  const Vector far_even = minus(in[4], near * near, in[2]);
  const Vector far_odd = minus(in[3], near * near, in[1]);
  out[0] = plus(minus(in[4], squares_sum, in[2]), squares_product, in[0]);
  out[1] = plus(near_even, near, near_odd);
  out[2] = minus(near_even, near, near_odd);
  out[3] = plus(far_even, far, far_odd);
  out[4] = minus(far_even, far, far_odd);
  out[5] = plus(minus(in[5], squares_sum, in[3]), squares_product, in[1]);
}

HWY_INLINE void transform_output(const Vector (&in)[4], Vector (&out)[2]) {
  out[0] = hn::Add(hn::Add(in[1], in[2]), in[0]);
  out[1] = hn::Add(hn::Sub(in[1], in[2]), in[3]);
}

HWY_INLINE void transform_output(const Vector (&in)[6], Vector (&out)[4]) {
  const Vector near_even = hn::Add(in[1], in[2]);
  const Vector near_odd = hn::Sub(in[1], in[2]);
  const Vector far_even = hn::Add(in[3], in[4]);
  const Vector far_odd = hn::Sub(in[3], in[4]);
  out[0] = hn::Add(hn::Add(near_even, far_even), in[0]);
  out[1] = plus(hn::Mul(splat(near), near_odd), far, far_odd);
  out[2] = plus(hn::Mul(splat(near * near), near_even), far * far, far_even);
  out[3] = plus(plus(in[5], near * near * near, near_odd), far * far * far, far_odd);
}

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
    transform_input(values, across[y]);
  }
  for (int column = 0; column < span; ++column) {
    Vector values[span];
    Vector results[span];
    MORTAR_UNROLL
    for (int y = 0; y < span; ++y) values[y] = across[y][column];
    transform_input(values, results);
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
                            Index channel, const float* planes) {
  constexpr int span = size + 2;
  const Index count = lanes_at(channel, tiles.channels);
  const Index columns = tiles.width - x;
  const Index offset = x * tiles.channels + channel;
  Vector down[span][size];
  MORTAR_UNROLL
  for (int column = 0; column < span; ++column) {
    Vector values[span];
    MORTAR_UNROLL
    for (int y = 0; y < span; ++y) {
      values[y] = load(planes + (y * span + column) * tiles.planes.pitch, count);
    }
    transform_output(values, down[column]);
  }
  const Vector bias = load(output.bias + channel, count);
  const bool in_registers = runs_in_registers(output.epilogue);
  for (int y = 0; y < size; ++y) {
    if (output.rows[y] == nullptr) continue;
    Vector values[span];
    Vector results[size];
    Vector residuals[size];
    MORTAR_UNROLL
    for (int column = 0; column < span; ++column) values[column] = down[column][y];
    transform_output(values, results);
    MORTAR_UNROLL
    for (int column = 0; column < size; ++column) {
      residuals[column] = zero();
      if (output.residuals[y] != nullptr && column < columns) {
        residuals[column] = load(output.residuals[y] + offset + column * tiles.channels, count);
      }
      results[column] = hn::Add(results[column], bias);
      if (output.residual_first) results[column] = hn::Add(results[column], residuals[column]);
    }
    if (in_registers) finish(output.epilogue, results);
    MORTAR_UNROLL
    for (int column = 0; column < size; ++column) {
      if (in_registers && !output.residual_first) {
        results[column] = hn::Add(results[column], residuals[column]);
      }
      if (column < columns) {
        store(results[column], output.rows[y] + offset + column * tiles.channels, count);
      }
    }
  }
}

template <int size>
HWY_NOINLINE void output_tiles(const WinogradTiles tiles, const WinogradOutput& output) {
  const float* planes = tiles.planes.data;
  for (Index tile = 0; tile < tiles.count; ++tile) {
    for (Index channel = 0; channel < tiles.channels; channel += lanes, planes += lanes) {
      output_tile<size>(tiles, output, tiles.first_x + tile * size, channel, planes);
    }
  }
}

}  // namespace

void winograd_input(const WinogradTiles& tiles, const float* const* rows) {
  (tiles.size == 4 ? input_tiles<4> : input_tiles<2>)(tiles, rows);
}

void winograd_output(const WinogradTiles& tiles, const WinogradOutput& output) {
  (tiles.size == 4 ? output_tiles<4> : output_tiles<2>)(tiles, output);
  if (runs_in_registers(output.epilogue)) return;
  const Index offset = tiles.first_x * tiles.channels;
  const Index size =
      std::min(tiles.count * tiles.size, tiles.width - tiles.first_x) * tiles.channels;
  for (Index y = 0; y < tiles.size; ++y) {
    if (output.rows[y] == nullptr) continue;
    float* row = output.rows[y] + offset;
    activate(output.epilogue, {row}, {row}, 1, size);
    if (output.residuals[y] != nullptr && !output.residual_first) {
      combine(Arithmetic::add, {{row}}, {{output.residuals[y] + offset}}, {row}, 1, size);
    }
  }
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
