// Each of Winograd's schemes, on each instruction set, against plain loops in double precision.

#include <gtest/gtest.h>

#include <cmath>

#include "fast_cpu/programs.hpp"

namespace mortar::fast_cpu {
namespace {

constexpr Index channels = 34;

/// A sequence is an image one pixel wide.
struct Scheme {
  Index height = 0;
  Index width = 1;
  Index taps = 3;
  Index stride = 1;
  Index dilation = 1;

  Index taps_across() const { return width > 1 ? taps : 1; }
  Index pad() const { return taps / 2 * dilation; }
};

/// The sum for one output, and the root of the sum of its terms' squares.
std::pair<double, double> convolve(const Scheme& scheme, const std::vector<float>& input,
                                   const float* filter, Index position) {
  double sum = 0;
  double squares = 0;
  for (Index channel = 0; channel < channels; ++channel) {
    for (Index tap = 0; tap < scheme.taps * scheme.taps_across(); ++tap, ++filter) {
      const Index y = position / scheme.width * scheme.stride - scheme.pad() +
                      tap / scheme.taps_across() * scheme.dilation;
      const Index x =
          position % scheme.width + tap % scheme.taps_across() - scheme.taps_across() / 2;
      if (!Range{0, scheme.height}.contains(y) || !Range{0, scheme.width}.contains(x)) continue;
      const double term = double{*filter} * input[(channel * scheme.height + y) * scheme.width + x];
      sum += term;
      squares += term * term;
    }
  }
  return {sum, std::sqrt(squares)};
}

void check(const Scheme& scheme) {
  SCOPED_TRACE(
      to_string({scheme.height, scheme.width, scheme.taps, scheme.stride, scheme.dilation}));
  GraphWriter net;
  const bool is_image = scheme.width > 1;
  net.source.outputs = {is_image ? net.conv(net.input(), channels, channels, 3)
                                 : net.sequence_conv(net.input(), channels, scheme.taps,
                                                     scheme.dilation, scheme.stride)};
  const auto filters = net.source.values[net.source.nodes[0].inputs[1]].constant->floats();
  Dims shape{1, channels, scheme.height, scheme.width};
  shape.resize(is_image ? 4 : 3);
  const auto input = noise(element_count(shape));
  for (const Kernels* kernels : supported_kernels()) {
    const Program program = compile(import_graph(net.source), *kernels);
    const Plan plan = make_plan(program, {{shape}});
    const auto makes_filters = [](const Storage& each) { return each.step && each.inputs.empty(); };
    ASSERT_TRUE(std::ranges::any_of(plan.storages, makes_filters)) << "it is done directly";
    const auto output = run(plan, input);
    const Index positions = std::ssize(output) / channels;
    // A prime step meets every place in a tile.
    for (Index at = 0; at < std::ssize(output); at += 127) {
      const float* filter = filters.data() + at / positions * std::ssize(filters) / channels;
      const auto [wanted, size] = convolve(scheme, input, filter, at % positions);
      ASSERT_NEAR(output[at], wanted, 2e-5 * size) << kernels->name << " at " << at;
    }
  }
}

TEST(Winograd, TilesOfFourAndOfTwoCoverAnImage) {
  check({.height = 25, .width = 26});
  check({.height = 11, .width = 13});
}

TEST(Winograd, SegmentsOfAnyLengthCoverASequence) {
  for (const Index taps : {3, 4, 5, 6, 7, 8, 9, 11}) check({.height = 1501, .taps = taps});
  check({.height = 1502, .taps = 7, .dilation = 5});
  for (const Index taps : {6, 7, 9, 16}) check({.height = 3003, .taps = taps, .stride = 2});
}

}  // namespace
}  // namespace mortar::fast_cpu
