// Depthwise convolution and pooling.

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
    cost += 4.0 * element_count(dims) * down_.size * across_.size;
    scratch = table_floats() + across_.output;
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    return down_.rows_under(wanted);
  }

  void run(const Call& call) const override {
    auto* inputs = reinterpret_cast<const float**>(call.scratch);
    WindowRow window{.slide = {dims[3], across_.input, across_.output, across_.size, across_.stride,
                               across_.dilation, across_.pad},
                     .inputs = inputs,
                     .bias = node_.weights.bias.data(),
                     .epilogue = node_.epilogue};
    for (Index row = call.rows.begin; row < call.rows.end; ++row) {
      const Index image = row / down_.output;
      Index first_tap = 0;
      window.input_count = 0;
      for (Index tap = 0; tap < down_.size; ++tap) {
        const Index source = down_.source(row - image * down_.output, tap);
        if (!down_.exists(source)) continue;
        if (window.input_count == 0) first_tap = tap;
        inputs[window.input_count++] = call.inputs[0].row(image * down_.input + source);
      }
      window.output = call.output.row(row);
      if (node_.op == Op::conv) {
        window.weights = weights_ + first_tap * across_.size * dims[3];
        kernels_.depthwise(window);
      } else if (node_.op == Op::max_pool) {
        kernels_.max_pool(window);
      } else {
        window.weights = write_factors(window.input_count, call.scratch + table_floats());
        kernels_.average_pool(window);
      }
    }
  }

 private:
  Index table_floats() const { return down_.size * floats_per_pointer; }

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
