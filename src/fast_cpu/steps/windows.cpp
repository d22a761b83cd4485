// Depthwise convolution and pooling.

#include <array>

#include "fast_cpu/steps/geometry.hpp"

namespace mortar::fast_cpu {

namespace {

class SlidingWindow final : public Step {
 public:
  SlidingWindow(const Binding& binding, const Geometry& geometry)
      : Step(geometry.output_dims(geometry.channels)),
        node_(binding.node),
        weights_(binding.packed.data.data()),
        kernels_(binding.kernels),
        down_(geometry.down),
        across_(geometry.across) {
    // An image one pixel wide is a sequence, and lies in memory just as one long row would.
    if (across_.input == 1 && across_.output == 1 && across_.size == 1 && across_.pad == 0 &&
        down_.output > 1) {
      std::swap(down_, across_);
      number_work(dims[0], dims[1] * dims[3]);
    }
    cost += 4.0 * element_count(dims) * down_.size * across_.size;
    scratch = table_floats() + across_.output;
    // Rows that share most of their inputs go together, if that leaves enough bands to share out.
    if (node_.op == Op::conv && down_.size > 3 && rows >= 48) set_band(std::max<Index>(band, 4));
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    return streams ? std::optional(down_.rows_under(wanted)) : std::nullopt;
  }

  void run(const Call& call) const override {
    std::array<WindowRow, most_rows> windows;
    for (Index first = call.rows.begin; first < call.rows.end; first += most_rows) {
      const Index count = std::min(most_rows, call.rows.end - first);
      for (Index at = 0; at < count; ++at) {
        auto* table = reinterpret_cast<const float**>(call.scratch) + at * down_.size;
        WindowRow& window = windows[at] = describe(call, first + at, table);
        if (node_.op == Op::max_pool) kernels_.max_pool(window);
        if (node_.op == Op::average_pool) {
          window.weights = write_factors(window.input_count, call.scratch + table_floats());
          kernels_.average_pool(window);
        }
      }
      if (node_.op == Op::conv) kernels_.depthwise(windows.data(), count);
    }
  }

 private:
  static constexpr Index most_rows = 8;

  Index table_floats() const { return most_rows * down_.size * floats_per_pointer; }

  WindowRow describe(const Call& call, Index row, const float** inputs) const {
    const auto as_rows = [&](const View& view, Index width) {
      return streams ? view : View{view.data, width * dims[3], rows};
    };
    const View input = as_rows(call.inputs[0], across_.input);
    WindowRow window{.slide = {dims[3], across_.input, across_.output, across_.size, across_.stride,
                               across_.dilation, across_.pad},
                     .inputs = inputs,
                     .bias = node_.weights.bias.data(),
                     .epilogue = node_.epilogue,
                     .output = as_rows(call.output, across_.output).row(row)};
    const Index image = row / down_.output;
    for (Index tap = 0; tap < down_.size; ++tap) {
      const Index source = down_.source(row - image * down_.output, tap);
      if (!down_.exists(source)) continue;
      if (window.input_count == 0 && weights_ != nullptr) {
        window.weights = weights_ + tap * across_.size * dims[3];
      }
      inputs[window.input_count++] = input.row(image * down_.input + source);
    }
    return window;
  }

  const float* write_factors(Index input_rows, float* factors) const {
    for (Index x = 0; x < across_.output; ++x) {
      const Index start = across_.source(x, 0);
      const Index columns =
          std::min(start + across_.size, across_.input) - std::max<Index>(start, 0);
      factors[x] = 1.0F / (node_.counts_padding ? down_.size * across_.size : input_rows * columns);
    }
    return factors;
  }

  const Node& node_;
  const float* weights_;
  const Kernels& kernels_;
  Sweep down_;
  Sweep across_;
};

}  // namespace

StepPointer bind_window(const Binding& binding) {
  return std::make_unique<SlidingWindow>(binding, Geometry(binding.node, binding.operands[0]));
}

}  // namespace mortar::fast_cpu
