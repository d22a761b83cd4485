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

/// As the model has it, with the channels second.
std::string describe_image(const Dims& image) { return to_string(permuted(image, {0, 3, 1, 2})); }

}  // namespace

Geometry::Geometry(const Node& node, const Dims& input)
    : batch(input[0]),
      channels(input[3]),
      down(sweep(node.windows[0], input[1], node.op != Op::conv)),
      across(sweep(node.windows[1], input[2], node.op != Op::conv)) {
  const bool is_conv = node.op == Op::conv;
  if (is_conv) check_channels(node, input);
  const bool is_blank = !is_conv && batch > 0 && product(input, 1, 4) == 0;
  if (std::min(down.output, across.output) < (is_conv ? 1 : 0) || is_blank) {
    throw ShapeError("its input " + describe_image(input) + " is too small for its window " +
                     to_string({down.size, across.size}));
  }
}

void check_channels(const Node& node, const Dims& input) {
  const Index wanted = node.weights.inputs * node.weights.groups;
  if (input.back() == wanted) return;
  const bool is_image = node.op != Op::linear;
  throw ShapeError("expected " + std::to_string(wanted) + (is_image ? " channels" : " columns") +
                   ", got " + (is_image ? describe_image(input) : to_string(input)));
}

}  // namespace mortar::fast_cpu
