#pragma once

#include "fast_cpu/steps/steps.hpp"

namespace mortar::fast_cpu {

/// A window bound to the size of the axis that it slides along.
struct Sweep {
  Index input = 0;
  Index output = 0;
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad = 0;

  /// The input position under a tap. It may lie in the padding.
  Index source(Index position, Index tap) const { return position * stride - pad + tap * dilation; }
  bool exists(Index source) const { return source >= 0 && source < input; }

  /// The rows that `rows` of the output read, both counted through the batch.
  Range rows_under(Range rows) const {
    const auto input_row = [&](Index row, Index tap) {
      return row / output * input + std::clamp<Index>(source(row % output, tap), 0, input - 1);
    };
    return {input_row(rows.begin, 0), input_row(rows.end - 1, size - 1) + 1};
  }
};

/// The two sweeps of a convolution or a pooling over a channels-last image.
struct Geometry {
  /// Throws ShapeError if the node cannot take this input.
  Geometry(const Node& node, const Dims& input);
  Geometry() = default;

  Dims output_dims(Index output_channels) const {
    return {batch, down.output, across.output, output_channels};
  }

  Index batch = 0;
  Index channels = 0;
  Sweep down;
  Sweep across;
};

/// Throws ShapeError unless the input's last axis is what the node's weights take.
void check_channels(const Node& node, const Dims& input);

/// A step that ends in a product with packed weights, and so can add a residual on its way out.
class WeightedStep : public Step {
 public:
  WeightedStep(const Binding& binding, Dims output)
      : Step(std::move(output)),
        packed_(binding.packed),
        kernels_(binding.kernels),
        bias_(binding.node.weights.bias.data()),
        epilogue_(binding.node.epilogue) {
    weight_floats = packed_.data.size();
  }

  bool absorb_sum(const Epilogue& epilogue) override {
    if (has_residual_ || (!epilogue_.does_nothing() && !epilogue.does_nothing())) return false;
    has_residual_ = true;
    residual_first_ = epilogue_.does_nothing();
    if (residual_first_) epilogue_ = epilogue;
    return true;
  }

 protected:
  const PackedWeights& packed_;
  const Kernels& kernels_;
  const float* bias_;
  Epilogue epilogue_;
  bool has_residual_ = false;  ///< as the last input
  bool residual_first_ = false;
};

}  // namespace mortar::fast_cpu
