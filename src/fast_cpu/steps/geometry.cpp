#include "fast_cpu/steps/geometry.hpp"

namespace mortar::fast_cpu {

namespace {

Sweep sweep(const Window& window, Index input, bool is_pool) {
  Sweep result{input, 0, window.size, window.stride, window.dilation, window.pad_before};
  const Index reach = (window.size - 1) * window.dilation + 1;
  if (window.padding != Padding::given) {
    result.output = divide_up(input, window.stride);
    const Index total = std::max<Index>((result.output - 1) * window.stride + reach - input, 0);
    result.pad = (total + (window.padding == Padding::same_lower ? 1 : 0)) / 2;
    return result;
  }
  const Index room = input + window.pad_before + window.pad_after - reach;
  const Index moved = room + window.stride + (window.rounds_up ? window.stride - 1 : 0);
  result.output = moved < 0 ? -1 : moved / window.stride;
  // The runtime's pooling divides towards zero, so a window that overhangs the input still counts.
  if (is_pool && !window.rounds_up) result.output = room / window.stride + 1;
  // Rounding up never starts a window in the padding after the input.
  if (window.rounds_up && result.source(result.output - 1, 0) >= input) --result.output;
  return result;
}

}  // namespace

Image::Image(Planner& planner, const Tensor& input, const Windows& given, Index channels,
             bool may_turn)
    : windows(given), model_dims_(input.dims) {
  if (input.rank() != 2 + windows.axes) {
    throw ShapeError("expected " + std::to_string(2 + windows.axes) + " axes, got " +
                     to_string(input.dims));
  }
  if (channels != unknown && input.dims[1] != channels) {
    throw ShapeError("expected " + std::to_string(channels) + " channels, got " +
                     to_string(input.dims));
  }
  if (windows.axes == 1) {
    stored = with_axis_added(planner.dense(transposed(input, {0, 2, 1})), 2);
    return;
  }
  // As one long row, it could neither stream nor be shared between threads.
  constexpr Index long_row = 256;
  is_turned_ =
      may_turn && input.dims[2] == 1 && input.dims[3] >= long_row && windows.down.is_pointwise();
  if (is_turned_) std::swap(windows.down, windows.across);
  stored = planner.dense(transposed(input, is_turned_ ? Dims{0, 3, 2, 1} : Dims{0, 2, 3, 1}));
}

Tensor Image::restore(const Tensor& result) const {
  if (windows.axes == 1) return transposed(with_axis_removed(result, 2), {0, 2, 1});
  return transposed(result, is_turned_ ? Dims{0, 3, 2, 1} : Dims{0, 3, 1, 2});
}

void Image::fail_as_too_small() const {
  Dims window{windows.down.size, windows.across.size};
  if (is_turned_) std::swap(window[0], window[1]);
  window.resize(windows.axes);
  throw ShapeError("its input " + to_string(model_dims_) + " is too small for its window " +
                   to_string(window));
}

Geometry::Geometry(const Image& image, bool is_pool)
    : batch(image.stored.dims[0]),
      channels(image.stored.dims[3]),
      down(sweep(image.windows.down, image.stored.dims[1], is_pool)),
      across(sweep(image.windows.across, image.stored.dims[2], is_pool)) {
  const bool is_blank = is_pool && batch > 0 && image.stored.count() == 0;
  if (std::min(down.output, across.output) < (is_pool ? 0 : 1) || is_blank) {
    image.fail_as_too_small();
  }
}

}  // namespace mortar::fast_cpu
