#include "fast_cpu/steps/reduced_strips.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "fast_cpu/kernels/quantised.hpp"
#include "fast_cpu/kernels/short_runs.hpp"

namespace mortar::fast_cpu {

namespace {

/// From a row of bytes for each column to the lines of a strip, four bytes at a time.
void interleave(const Kernels& kernels, const float* rows, Index columns, Index bytes,
                std::byte* strip) {
  if (columns < strip_columns) std::memset(strip, 0, bytes * strip_columns);
  kernels.transpose({rows, bytes / quad}, {reinterpret_cast<float*>(strip), strip_columns}, columns,
                    bytes / quad);
}

/// Calls `visit(group, column, rows, count)` for each strip, with a row of floats for each of its
/// columns. They run over the taps, and within each over the inputs.
template <typename Visit>
void for_each_strip(const Kernels& kernels, const Weights& weights, const float* elements,
                    Index taps, const Visit& visit) {
  const Index depth = weights.inputs * taps;
  const Index columns = weights.outputs / weights.groups;
  const Buffer copy = Buffer::of_floats(strip_columns * depth);
  for (Index group = 0; group < weights.groups; ++group) {
    for (Index column = 0; column < columns; column += strip_columns) {
      const Index count = std::min(strip_columns, columns - column);
      const float* rows =
          elements + (weights.inputs_first ? 0 : (group * columns + column) * depth);
      if (weights.inputs_first) {
        kernels.transpose({elements + column, columns}, {copy.data(), depth}, depth, count);
      }
      for (Index at = 0; taps > 1 && at < count; ++at) {
        kernels.transpose({rows + at * depth, taps}, {copy.data() + at * depth, weights.inputs},
                          weights.inputs, taps);
      }
      visit(group, column, weights.inputs_first || taps > 1 ? copy.data() : rows, count);
    }
  }
}

/// Random signs keep an offset that all inputs share from ending up in one place. A matrix also
/// hands half of the differences in size between its inputs' weights over to the inputs.
std::vector<float> input_factors(const Kernels& kernels, const Weights& weights,
                                 const float* elements) {
  std::vector<float> factors(weights.inputs);
  if (weights.constant->dims.size() == 2) {
    const std::vector<float> zeros = factors;
    std::vector<float> squares = factors;
    for_each_strip(kernels, weights, elements, 1,
                   [&](Index, Index, const float* rows, Index count) {
                     kernels.column_sums({rows, weights.inputs}, zeros.data(), 1, squares.data(),
                                         count, weights.inputs);
                     std::ranges::transform(factors, squares, factors.begin(), std::plus());
                   });
  }
  const double mean = std::reduce(factors.begin(), factors.end(), 0.0) / weights.inputs;
  std::uint32_t noise = 1;
  for (float& factor : factors) {
    const double size = std::isnormal(mean) ? std::pow(factor / mean, 0.25) : 1;
    noise = noise * 1664525 + 1013904223;
    factor = static_cast<float>(std::clamp(size, 0.125, 4.0)) * (noise >> 31 == 0 ? 1 : -1);
  }
  return factors;
}

/// Without an instruction for quads, the products of each pair of weights are added in 16 bits.
float largest_pair(std::span<const float> row) {
  float largest = 0;
  for (std::size_t at = 0; at + 1 < row.size(); at += 2)
    largest = std::max(largest, std::abs(row[at] + row[at + 1]));
  return largest;
}

float scale_of_weights(const Kernels& kernels, std::span<const float> row) {
  float scale = 0;
  find_int8_scales(kernels, {row.data()}, &scale, 1, std::ssize(row), longest_weight_run);
  if (kernels.dots->sums_in_shorts) scale = std::max(scale, largest_pair(row) / 127);
  // A denormal scale is too coarse to keep the weights within any bound.
  return scale > 0 ? std::max(scale, std::numeric_limits<float>::min()) : scale;
}

}  // namespace

void pack_bfloat_strip(const Kernels& kernels, const float* matrix, Index depth_stride,
                       Index column_stride, Index depth, Index columns, Index padded_bytes,
                       float* scratch, std::byte* strip) {
  Source rows{matrix, column_stride};
  if (depth_stride != 1) {
    float* turned = scratch + strip_columns * padded_bytes / quad;
    kernels.transpose({matrix, depth_stride}, {turned, depth}, depth, columns);
    rows = {turned, depth};
  }
  kernels.dots->to_bfloats(rows, {reinterpret_cast<std::uint8_t*>(scratch), padded_bytes}, columns,
                           depth, padded_bytes);
  interleave(kernels, scratch, columns, padded_bytes, strip);
}

std::shared_ptr<const Strips> pack_bfloats(WeightStore& store, const Weights& weights, Index taps) {
  return store.once<Strips>(weights, {}, [&] {
    const Kernels& kernels = store.kernels();
    const Index depth = weights.inputs * taps;
    Strips packed = strips_for(weights, 2 * depth, kernels.dots->depth_unit);
    packed.memory = store.reserve(packed.bytes());
    const Buffer scratch(packed.strip_bytes);
    const Bytes elements = weights.constant->read();
    for_each_strip(kernels, weights, reinterpret_cast<const float*>(elements.get()), taps,
                   [&](Index group, Index column, const float* rows, Index count) {
                     pack_bfloat_strip(kernels, rows, 1, depth, depth, count, packed.depth,
                                       scratch.data(), packed.at(group, column));
                   });
    return packed;
  });
}

void find_int8_scales(const Kernels& kernels, Source input, float* scales, Index rows,
                      Index columns, float longest_run) {
  if (const RunKernels* runs = kernels.dots->runs) {
    runs->find_scales(input, scales, rows, columns, longest_run);
  } else {
    kernels.quantised->find_scales(input, scales, rows, columns);
  }
}

std::shared_ptr<const RotatedStrips> pack_rotated(WeightStore& store, const Weights& weights,
                                                  Index taps) {
  return store.once<RotatedStrips>(weights, {}, [&] {
    const Kernels& kernels = store.kernels();
    const Index depth = weights.inputs * taps;
    RotatedStrips packed;
    static_cast<Strips&>(packed) = strips_for(weights, depth, kernels.dots->depth_unit);
    packed.memory = store.reserve(packed.bytes());
    packed.scales.resize(packed.listed(packed.groups, 0));
    packed.sums.resize(packed.scales.size());
    const Bytes held = weights.constant->read();
    const auto* elements = reinterpret_cast<const float*>(held.get());
    packed.input_factors = input_factors(kernels, weights, elements);
    std::vector<float> inverses = packed.input_factors;
    for (float& factor : inverses) factor = 1 / factor;

    std::vector<float> rotated(depth);
    std::vector<float> bytes(packed.strip_bytes / quad);
    for_each_strip(
        kernels, weights, elements, taps,
        [&](Index group, Index column, const float* rows, Index count) {
          const Index listed = packed.listed(group, column);
          for (Index at = 0; at < count; ++at) {
            auto* row = reinterpret_cast<std::uint8_t*>(bytes.data()) + at * packed.depth;
            kernels.quantised->rotate({rows + at * depth, weights.inputs}, inverses.data(),
                                      {rotated.data(), weights.inputs}, taps, weights.inputs);
            const float scale = packed.scales[listed + at] = scale_of_weights(kernels, rotated);
            kernels.quantised->quantise(rotated.data(), row, depth,
                                        {scale > 0 ? scale : 1, 0, true});
          }
          interleave(kernels, bytes.data(), count, packed.depth, packed.at(group, column));
          sum_columns(packed.at(group, column), packed.depth, &packed.sums[listed]);
        });
    return packed;
  });
}

}  // namespace mortar::fast_cpu
