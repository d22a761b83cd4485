#include "fast_cpu/steps/weights.hpp"

#include <algorithm>
#include <array>

namespace mortar::fast_cpu {

namespace {

Index tap_count(const Node& node) { return node.windows[0].size * node.windows[1].size; }

const float* scales_from(const Weights& weights, Index output) {
  return weights.scales.empty() ? nullptr : weights.scales.data() + output;
}

PackedWeights allocate(Method method, const Panels& panels, Index matrices) {
  const Index pitch = round_up(panels.size, floats_per_line);
  return {
      .method = method, .data = Buffer(pitch * matrices), .panels = panels, .matrix_pitch = pitch};
}

PackedWeights pack_pointwise(const Weights& weights, const Kernels& kernels) {
  const Panels panels = kernels.plan_panels(weights.inputs, weights.inputs, weights.outputs);
  PackedWeights packed = allocate(Method::pointwise, panels, 1);
  kernels.pack(panels, weights.data, weights.inputs_first ? weights.outputs : 1,
               weights.inputs_first ? 1 : weights.inputs, scales_from(weights, 0),
               packed.data.data());
  return packed;
}

PackedWeights pack_depthwise(const Node& node, const Kernels& kernels) {
  const Index taps = tap_count(node);
  const Index channels = node.weights.outputs;
  PackedWeights packed{.method = Method::depthwise, .data = Buffer(taps * channels)};
  const Target target{packed.data.data(), channels};
  kernels.transpose({node.weights.data, taps}, target, channels, taps);
  if (const float* scales = scales_from(node.weights, 0)) {
    kernels.combine(Arithmetic::multiply, {{target.data, channels}}, {{scales, 0}}, target, taps,
                    channels);
  }
  return packed;
}

/// Copies the filters of some outputs from [output][input][tap] to [output][tap][input].
void put_inputs_last(const Node& node, Range outputs, const Kernels& kernels, float* result) {
  const Index taps = tap_count(node);
  const Index inputs = node.weights.inputs;
  for (Index output = outputs.begin; output < outputs.end; ++output, result += taps * inputs) {
    kernels.transpose({node.weights.data + output * taps * inputs, taps}, {result, inputs}, inputs,
                      taps);
  }
}

/// The panel that starts at `column`, as a matrix of its own.
Panels single_panel(Panels panels, Index column) {
  panels.paired = panels.paired && column + panels.width >= panels.columns;
  panels.columns = std::min(panels.width, panels.columns - column);
  return panels;
}

PackedWeights pack_direct(const Node& node, const Kernels& kernels) {
  const Weights& weights = node.weights;
  const Index depth = tap_count(node) * weights.inputs;
  const Index columns = weights.outputs / weights.groups;
  const bool joins = weights.groups == 1 && node.windows[1].dilation == 1 && weights.inputs < 32;
  const Index run = weights.inputs * (joins ? node.windows[1].size : 1);
  const Panels panels = kernels.plan_panels(depth, run, columns);
  PackedWeights packed = allocate(Method::direct, panels, weights.groups);
  packed.joins_taps = joins;
  packed.zeros.resize(run * weights.groups);
  const Buffer filters(depth * panels.width);
  for (Index group = 0; group < weights.groups; ++group) {
    for (Index column = 0; column < columns; column += panels.width) {
      const Panels panel = single_panel(panels, column);
      const Index first = group * columns + column;
      put_inputs_last(node, {first, first + panel.columns}, kernels, filters.data());
      kernels.pack(panel, filters.data(), 1, depth, scales_from(weights, first),
                   packed.data.data() + group * packed.matrix_pitch + column * depth);
    }
  }
  return packed;
}

/// Winograd's matrix G: a filter's polynomial at each point, over that point's Lagrange divisor.
std::vector<std::array<float, 3>> filter_transform(Index tile) {
  const std::vector<double> points =
      tile == 2
          ? std::vector<double>{0, 1, -1}
          : std::vector<double>{0, winograd_near, -winograd_near, winograd_far, -winograd_far};
  std::vector<std::array<float, 3>> rows;
  for (const double point : points) {
    double divisor = 1;
    for (const double other : points) divisor *= other == point ? 1 : point - other;
    rows.push_back({static_cast<float>(1 / divisor), static_cast<float>(point / divisor),
                    static_cast<float>(point * point / divisor)});
  }
  rows.push_back({0, 0, 1});
  return rows;
}

using Line = std::array<float, floats_per_line>;

Line weighted_sum(const std::array<float, 3>& factors, const std::array<Line, 3>& lines) {
  Line sum;
  for (Index at = 0; at < floats_per_line; ++at) {
    sum[at] = factors[0] * lines[0][at] + factors[1] * lines[1][at] + factors[2] * lines[2][at];
  }
  return sum;
}

PackedWeights pack_winograd(const Node& node, Index tile, const Kernels& kernels) {
  const Weights& weights = node.weights;
  const Index span = tile + 2;
  const Panels panels = kernels.plan_panels(weights.inputs, weights.inputs, weights.outputs);
  PackedWeights packed = allocate(Method::winograd, panels, span * span);
  packed.tile = tile;
  const Target matrices{packed.data.data(), packed.matrix_pitch};

  // The transform works on each weight alone, so it can follow the packing, and in place.
  const Buffer filters(9 * weights.inputs * panels.width);
  for (Index tap = 0; tap < 9; ++tap) {
    std::fill(matrices.row(tap) + panels.size, matrices.row(tap + 1), 0.0F);
  }
  for (Index column = 0; column < panels.columns; column += panels.width) {
    const Panels panel = single_panel(panels, column);
    put_inputs_last(node, {column, column + panel.columns}, kernels, filters.data());
    for (Index tap = 0; tap < 9; ++tap) {
      kernels.pack(panel, filters.data() + tap * weights.inputs, 1, 9 * weights.inputs,
                   scales_from(weights, column), matrices.row(tap) + column * weights.inputs);
    }
  }
  const auto transform = filter_transform(tile);
  for (Index at = 0; at < matrices.pitch; at += floats_per_line) {
    std::array<std::array<Line, 3>, 3> by_column;
    for (Index tap = 0; tap < 9; ++tap) {
      std::copy_n(matrices.row(tap) + at, floats_per_line, by_column[tap % 3][tap / 3].begin());
    }
    for (Index y = 0; y < span; ++y) {
      std::array<Line, 3> row;
      for (Index x = 0; x < 3; ++x) row[x] = weighted_sum(transform[y], by_column[x]);
      for (Index x = 0; x < span; ++x) {
        std::ranges::copy(weighted_sum(transform[x], row), matrices.row(y * span + x) + at);
      }
    }
  }
  return packed;
}

bool states_size(const Node& node, Index axis) {
  return node.dims.size() == 4 && node.dims[axis] > 0;
}

/// The side of the output tile, or zero where Winograd loses.
Index winograd_tile(const Node& node) {
  const Weights& weights = node.weights;
  for (const Window& window : node.windows) {
    if (window.size != 3 || window.stride != 1 || window.dilation != 1) return 0;
  }
  // With few channels the transforms outweigh the saving.
  if (weights.groups != 1 || weights.inputs < 16 || weights.outputs < 16) return 0;
  const Index pairs = weights.inputs * weights.outputs;
  // Where the model leaves the size open, the usual one for a layer this wide.
  const Index usual_side = pairs <= 128 * 128 ? 28 : pairs <= 256 * 256 ? 14 : 7;
  const auto side = [&](Index axis) {
    return states_size(node, axis) ? std::min<Index>(node.dims[axis], 1024) : usual_side;
  };
  for (const Index tile : {4, 2}) {
    const Index tiles = divide_up(side(2), tile) * divide_up(side(3), tile);
    // The weights grow fourfold for the larger tile, and many tiles must share them to repay that.
    const bool repays = tiles >= 24 && pairs <= (tile == 4 ? 192 * 192 : 512 * 512);
    if (repays && std::min(side(2), side(3)) >= tile + tile / 2) return tile;
  }
  return 0;
}

/// Each input pixel starts a cell of stride x stride outputs. One row of a cell is an ordinary
/// convolution of the input, with the pixels of that row as its channels.
PackedWeights pack_transposed(const Node& node, const Kernels& kernels) {
  const Weights& weights = node.weights;
  const auto& [down, across] = node.windows;
  const Index taps_down = divide_up(down.size, down.stride);
  const Index taps_across = divide_up(across.size, across.stride);
  const Index depth = taps_down * taps_across * weights.inputs;
  const Index columns = across.stride * weights.outputs;
  const Panels panels = kernels.plan_panels(depth, weights.inputs, columns);
  PackedWeights packed = allocate(Method::transposed, panels, down.stride);
  packed.zeros.resize(weights.inputs);
  std::vector<float> matrix(depth * columns);
  for (Index phase = 0; phase < down.stride; ++phase) {
    for (Index k = 0; k < depth; ++k) {
      const Index tap = k / weights.inputs;
      const Index y = phase + (taps_down - 1 - tap / taps_across) * down.stride;
      const float* filters = weights.data + k % weights.inputs * weights.outputs * tap_count(node);
      for (Index pixel = 0; pixel < across.stride; ++pixel) {
        const Index x = pixel + (taps_across - 1 - tap % taps_across) * across.stride;
        for (Index output = 0; output < weights.outputs; ++output) {
          const bool exists = y < down.size && x < across.size;
          const float scale = weights.scales.empty() ? 1 : weights.scales[output];
          matrix[k * columns + pixel * weights.outputs + output] =
              exists ? filters[(output * down.size + y) * across.size + x] * scale : 0;
        }
      }
    }
    kernels.pack(panels, matrix.data(), columns, 1, nullptr,
                 packed.data.data() + phase * packed.matrix_pitch);
  }
  return packed;
}

}  // namespace

PackedWeights pack_weights(const Node& node, const Kernels& kernels) {
  const Weights& weights = node.weights;
  if (node.op == Op::conv_transpose) return pack_transposed(node, kernels);
  if (weights.groups == 1 && node.windows[0].is_pointwise() && node.windows[1].is_pointwise()) {
    return pack_pointwise(weights, kernels);
  }
  if (weights.inputs == 1 && weights.groups == weights.outputs) {
    return pack_depthwise(node, kernels);
  }
  const Index tile = winograd_tile(node);
  if (tile == 0) return pack_direct(node, kernels);
  PackedWeights packed = pack_winograd(node, tile, kernels);
  if (!states_size(node, 2) || !states_size(node, 3)) {
    packed.for_thin_images = std::make_shared<const PackedWeights>(pack_direct(node, kernels));
  }
  return packed;
}

}  // namespace mortar::fast_cpu
