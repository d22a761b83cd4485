// The input and output transforms of Winograd's F(4, taps) along a sequence.

#include "fast_cpu/kernels/winograd.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

template <int taps>
HWY_NOINLINE void sequence_input_tiles(const SequenceTiles tiles, const float* const* rows) {
  using Scheme = Transforms<sequence_tile, taps>;
  const Index step = tiles.dilation * tiles.phases;
  float* planes = tiles.planes.data;
  for (Index cycle = 0; cycle < tiles.cycles; ++cycle, rows += sequence_tile * step) {
    for (Index start = 0; start < step; ++start, planes += tiles.pitch) {
      const float* sources[Scheme::span];
      MORTAR_UNROLL
      for (int at = 0; at < Scheme::span; ++at) sources[at] = rows[start + at * step];
      for_each_vector(tiles.channels, [&](Index channel, Index count) MORTAR_LAMBDA {
        Vector values[Scheme::span];
        Vector results[Scheme::span];
        MORTAR_UNROLL
        for (int at = 0; at < Scheme::span; ++at) values[at] = load(sources[at] + channel, count);
        Scheme::input(values, results);
        MORTAR_UNROLL
        for (int at = 0; at < Scheme::span; ++at)
          store(results[at], planes + at * tiles.planes.pitch + channel);
      });
    }
  }
}

/// Where one tile's outputs go, and what is added to them. Null for one that is not wanted.
struct Destinations {
  float* rows[sequence_tile] = {};
  const float* residuals[sequence_tile] = {};
};

/// Returns whether the tile is spoilt. Only the first `present` outputs lie within the sequence.
template <int taps>
HWY_INLINE bool output_tile(const SequenceTiles& tiles, const SequenceOutput& output,
                            const float* planes, const Destinations& to, Index present) {
  using Scheme = Transforms<sequence_tile, taps>;
  const bool in_registers = runs_in_registers(output.epilogue);
  Vector total = zero();
  Vector sizes[sequence_tile] = {zero(), zero(), zero(), zero()};
  for_each_vector(tiles.channels, [&](Index channel, Index count) MORTAR_LAMBDA {
    Vector values[Scheme::span];
    Vector results[sequence_tile];
    Vector size = zero();
    MORTAR_UNROLL
    for (int at = 0; at < Scheme::span; ++at) {
      values[at] = load(planes + at * tiles.planes.pitch + channel, count);
      size = at == 0 ? hn::Abs(values[at]) : hn::Add(size, hn::Abs(values[at]));
    }
    total = hn::Add(total, size);
    Scheme::output(values, results);
    const Vector bias = load(output.bias + output.first_channel + channel, count);
    const auto add_residuals = [&]() MORTAR_LAMBDA {
      MORTAR_UNROLL
      for (int at = 0; at < sequence_tile; ++at) {
        if (to.residuals[at] != nullptr)
          results[at] = hn::Add(results[at], load(to.residuals[at] + channel, count));
      }
    };
    MORTAR_UNROLL
    for (int at = 0; at < sequence_tile; ++at) {
      results[at] = hn::Add(results[at], bias);
      sizes[at] = hn::Add(sizes[at], hn::Abs(results[at]));
    }
    if (output.residual_first) add_residuals();
    if (in_registers) finish(output.epilogue, results);
    if (in_registers && !output.residual_first) add_residuals();
    MORTAR_UNROLL
    for (int at = 0; at < sequence_tile; ++at) {
      if (to.rows[at] != nullptr) store(results[at], to.rows[at] + channel, count);
    }
  });
  for (int at = 0; at < sequence_tile && !in_registers; ++at) {
    float* row = to.rows[at];
    if (row == nullptr) continue;
    activate(output.epilogue, {row}, {row}, 1, tiles.channels);
    if (to.residuals[at] != nullptr && !output.residual_first) {
      combine(Arithmetic::add, {{row}}, {{to.residuals[at]}}, {row}, 1, tiles.channels);
    }
  }
  Vector least = sizes[0];
  MORTAR_UNROLL
  for (int at = 1; at < sequence_tile; ++at) {
    if (at < present) least = hn::Min(least, sizes[at]);
  }
  // Up to this ratio, the error is about 1e-5 of the smallest output.
  constexpr float ratio = 512;
  return present > 0 && !(sum_of(hn::NegMulAdd(splat(ratio), least, total)) <= 0);
}

template <int taps>
HWY_NOINLINE void sequence_output_tiles(const SequenceTiles tiles, const SequenceOutput output) {
  for (Index cycle = 0, tile = 0; cycle < tiles.cycles; ++cycle) {
    for (Index start = 0; start < tiles.dilation; ++start, ++tile) {
      Destinations to;
      Index present = 0;
      MORTAR_UNROLL
      for (int at = 0; at < sequence_tile; ++at) {
        const Index position = (cycle * sequence_tile + at) * tiles.dilation + start;
        present += position < output.length ? 1 : 0;
        if (!output.wanted.contains(position)) continue;
        to.rows[at] = output.rows[position] + output.first_channel;
        if (output.residuals != nullptr)
          to.residuals[at] = output.residuals[position] + output.first_channel;
      }
      output.is_spoilt[tile] =
          output_tile<taps>(tiles, output, tiles.planes.data + tile * tiles.pitch, to, present);
    }
  }
}

}  // namespace

void sequence_input(const SequenceTiles& tiles, const float* const* rows) {
  static constexpr decltype(&sequence_input_tiles<2>) by_taps[] = {
      sequence_input_tiles<2>, sequence_input_tiles<3>, sequence_input_tiles<4>,
      sequence_input_tiles<5>};
  by_taps[tiles.taps - 2](tiles, rows);
}

void sequence_output(const SequenceTiles& tiles, const SequenceOutput& output) {
  static constexpr decltype(&sequence_output_tiles<2>) by_taps[] = {
      sequence_output_tiles<2>, sequence_output_tiles<3>, sequence_output_tiles<4>,
      sequence_output_tiles<5>};
  by_taps[tiles.taps - 2](tiles, output);
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
