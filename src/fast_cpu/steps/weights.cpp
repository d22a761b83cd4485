#include "fast_cpu/steps/weights.hpp"

#include <algorithm>
#include <utility>

namespace mortar::fast_cpu {

std::shared_ptr<const Constant> WeightStore::keep(const std::shared_ptr<const Constant>& constant) {
  if (constant->name.empty()) return constant;
  auto& kept = kept_[constant->name];
  if (kept == nullptr) {
    const Bytes elements = constant->count() > 0 ? constant->read() : nullptr;
    kept =
        std::make_shared<Constant>(constant_from(constant->type, constant->dims, elements.get()));
  }
  return kept;
}

Reserved WeightStore::reserve(Index bytes) {
  // Large models get huge pages, which load sooner and spare the TLB, but the last is half empty.
  constexpr Index small_model = Index{12} << 20;
  constexpr Index least_chunk = Index{64} << 20;
  allocated_ += bytes;
  if (allocated_ < small_model) {
    const Buffer own(bytes);
    return {own, own.data<std::byte>() + bytes};
  }
  if (chunk_used_ + bytes > chunk_.size()) {
    chunk_ = Buffer::mapped(std::max(bytes, least_chunk));
    chunk_used_ = 0;
  }
  const Index start = std::exchange(chunk_used_, chunk_used_ + round_up(bytes, line_bytes));
  return {chunk_.piece(start, bytes), chunk_.data<std::byte>() + chunk_.size()};
}

PackedWeights WeightStore::allocate(Index floats) {
  const auto [data, end] = reserve(bytes_of(Type::float32, floats));
  return {data, {data.data() + floats, reinterpret_cast<const float*>(end)}};
}

PackedWeights WeightStore::allocate(const Panels& panels, Index matrices) {
  const Index pitch = round_up(panels.size, floats_per_line);
  PackedWeights packed = allocate(pitch * matrices);
  packed.panels = panels;
  packed.matrix_pitch = pitch;
  return packed;
}

std::shared_ptr<const PackedWeights> WeightStore::once(
    const Weights& weights, Form form, Dims details,
    const std::function<PackedWeights(const float*)>& pack) {
  details.insert(details.end(), {weights.groups, weights.inputs_first ? 1 : 0});
  auto& packed = packed_[{weights.constant->name, form, std::move(details), weights.scales}];
  if (packed == nullptr || weights.constant->name.empty()) {
    const Bytes elements = weights.constant->read();
    packed = std::make_shared<PackedWeights>(pack(reinterpret_cast<const float*>(elements.get())));
  }
  return packed;
}

std::shared_ptr<const PackedWeights> WeightStore::pack_matrices(const Weights& weights, Index taps,
                                                                Index joined) {
  return once(weights, Form::matrices, {joined}, [&](const float* data) {
    const Index inputs = weights.inputs;
    const Index depth = taps * inputs;
    const Index columns = weights.outputs / weights.groups;
    const Panels panels = kernels_.plan_panels(depth, inputs * joined, columns);
    PackedWeights packed = allocate(panels, weights.groups);
    packed.joins_taps = joined > 1;
    packed.zeros.resize(inputs * joined * weights.groups);
    const Index input_stride = weights.inputs_first ? columns * taps : taps;
    const Index column_stride = weights.inputs_first ? taps : depth;
    const Buffer filters = Buffer::of_floats(taps > 1 ? depth * panels.width : 0);
    for (Index group = 0; group < weights.groups; ++group, data += depth * columns) {
      float* matrix = packed.data.data() + group * packed.matrix_pitch;
      if (taps == 1) {
        kernels_.pack(panels, data, input_stride, column_stride,
                      weights.scales_from(group * columns), matrix);
        continue;
      }
      for (Index column = 0; column < columns; column += panels.width) {
        const Panels panel = panels.at(column);
        for (Index at = 0; at < panel.columns; ++at) {
          kernels_.transpose({data + (column + at) * column_stride, input_stride},
                             {filters.data() + at * depth, inputs}, inputs, taps);
        }
        kernels_.pack(panel, filters.data(), 1, depth,
                      weights.scales_from(group * columns + column), matrix + column * depth);
      }
    }
    return packed;
  });
}

std::shared_ptr<const PackedWeights> WeightStore::pack_depthwise(const Weights& weights,
                                                                 Index taps) {
  return once(weights, Form::depthwise, {}, [&](const float* data) {
    const Index channels = weights.outputs;
    PackedWeights packed = allocate(taps * channels);
    const Target target{packed.data.data(), channels};
    kernels_.transpose({data, taps}, target, channels, taps);
    if (const float* scales = weights.scales_from(0)) {
      kernels_.combine(Arithmetic::multiply, {{target.data, channels}}, {{scales, 0}}, target, taps,
                       channels);
    }
    return packed;
  });
}

std::shared_ptr<const PackedWeights> WeightStore::pack_cells(const Weights& weights,
                                                             const Dims& strides) {
  return once(weights, Form::cells, strides, [&](const float* data) {
    const Index height = weights.constant->dims.size() == 4 ? weights.constant->dims[2] : 1;
    const Index width = weights.constant->dims.back();
    const Index taps_down = height / strides[0];
    const Index taps_across = width / strides[1];
    const Index depth = taps_down * taps_across * weights.inputs;
    const Index columns = strides[1] * weights.outputs;
    PackedWeights packed =
        allocate(kernels_.plan_panels(depth, weights.inputs, columns), strides[0]);
    packed.zeros.resize(weights.inputs);
    std::vector<float> matrix(depth * columns);
    for (Index phase = 0; phase < strides[0]; ++phase) {
      for (Index k = 0; k < depth; ++k) {
        const Index tap = k / weights.inputs;
        const Index y = phase + (taps_down - 1 - tap / taps_across) * strides[0];
        const float* filters = data + k % weights.inputs * weights.outputs * height * width;
        for (Index pixel = 0; pixel < strides[1]; ++pixel) {
          const Index x = pixel + (taps_across - 1 - tap % taps_across) * strides[1];
          for (Index output = 0; output < weights.outputs; ++output) {
            const float scale = weights.scales.empty() ? 1 : weights.scales[output];
            matrix[k * columns + pixel * weights.outputs + output] =
                filters[(output * height + y) * width + x] * scale;
          }
        }
      }
      kernels_.pack(packed.panels, matrix.data(), columns, 1, nullptr,
                    packed.data.data() + phase * packed.matrix_pitch);
    }
    return packed;
  });
}

}  // namespace mortar::fast_cpu
