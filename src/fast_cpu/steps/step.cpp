#include "fast_cpu/steps/step.hpp"

#include <limits>
#include <utility>

#include "fast_cpu/steps/steps.hpp"

namespace mortar::fast_cpu {

namespace {
/// Fewer floats than this do not repay the cost of a call.
constexpr Index floats_per_call = 4096;
}  // namespace

Step::Step(Dims output) : dims(std::move(output)) {
  constexpr double most_floats = 1e14;
  double size = 1;
  for (const Index length : dims) size *= std::max<Index>(length, 1);
  if (size > most_floats)
    throw ShapeError("a result of shape " + to_string(dims) + " is too large");
  number_work(row_count(dims), row_size(dims));
  streams = true;
}

void Step::number_work(Index count, Index size) {
  rows = count;
  streams = false;
  period = std::max<Index>(count, 1);
  cost = cost_per_float * count * size;
  set_band(divide_up(floats_per_call, std::max<Index>(size, 1)));
}

void Step::set_band(Index wanted) {
  band = divide_up(period, std::max<Index>(period / std::max<Index>(wanted, 1), 1));
}

Range Step::band_rows(Index index) const {
  const Index per_period = divide_up(period, band);
  const Index start = index / per_period * period;
  const Index first = index % per_period * band;
  return {start + first, start + std::min(first + band, period)};
}

Index Step::round_to_band(Index row) const {
  if (band == 1) return row;
  const Index within = row % period;
  return row - within + std::min(round_up(within, band), period);
}

StepPointer bind(const Binding& binding) {
  switch (binding.node.op) {
    case Op::conv:
    case Op::linear:
      switch (binding.packed.method) {
        case Method::pointwise: return bind_pointwise(binding);
        case Method::depthwise: return bind_window(binding);
        case Method::winograd: return bind_winograd(binding);
        default: return bind_direct_convolution(binding);
      }
    case Op::conv_transpose: return bind_transposed_convolution(binding);
    case Op::matmul:
    case Op::attention: return bind_attention(binding);
    case Op::max_pool:
    case Op::average_pool: return bind_window(binding);
    case Op::resize: return bind_resize(binding);
    case Op::mean: return bind_mean(binding);
    case Op::softmax:
    case Op::layer_norm:
    case Op::unary: return bind_rowwise(binding);
    case Op::binary: return bind_binary(binding);
    case Op::transpose:
    case Op::slice:
    case Op::split: return bind_strided_copy(binding);
    case Op::concat: return bind_concat(binding);
    default: throw std::logic_error(binding.node.name + " needs no step");
  }
}

}  // namespace mortar::fast_cpu
