// Activations, arithmetic, normalisation and means.

#include "fast_cpu/steps/loops.hpp"
#include "fast_cpu/steps/steps.hpp"

namespace mortar::fast_cpu {

namespace {

/// An activation, a softmax or a layer normalisation: none looks beyond the last axis.
class Rowwise final : public Step {
 public:
  explicit Rowwise(const Binding& binding)
      : Step(binding.operands[0]), node_(binding.node), kernels_(binding.kernels) {
    if (node_.op != Op::unary) cost *= 3;
    if (node_.op != Op::layer_norm || node_.weights.outputs == 0) return;
    if (node_.weights.outputs != dims.back()) {
      throw ShapeError("expected " + std::to_string(node_.weights.outputs) + " columns, got " +
                       to_string(dims));
    }
    scales_ = node_.weights.scales;
    scales_.resize(dims.back(), 1);
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override { return wanted; }

  void run(const Call& call) const override {
    for_each_stretch(call, every_input, [&](Range stretch) {
      const float* input = call.inputs[0].row(stretch.begin);
      float* output = call.output.row(stretch.begin);
      const Index size = stretch.size() * call.output.row_size;
      if (node_.op == Op::unary) {
        kernels_.activate(node_.epilogue, {input}, {output}, 1, size);
      } else if (node_.op == Op::softmax) {
        kernels_.softmax(input, output, size / dims.back(), dims.back());
      } else {
        kernels_.layer_norm(input, scales_.empty() ? nullptr : scales_.data(),
                            node_.weights.bias.data(), node_.epsilon, output, size / dims.back(),
                            dims.back());
      }
    });
  }

 private:
  const Node& node_;
  const Kernels& kernels_;
  std::vector<float> scales_;
};

class Binary final : public Step {
 public:
  Binary(const Binding& binding, const Dims& left, const Dims& right)
      : Step(broadcast(left, right)),
        node_(binding.node),
        kernels_(binding.kernels),
        walk_(dims, broadcast_strides(left, node_.rank), broadcast_strides(right, node_.rank)),
        is_aligned_{left == dims, right == dims} {}

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    return is_aligned_[input] ? std::optional(wanted) : std::nullopt;
  }

  void run(const Call& call) const override {
    const auto is_aligned = [&](Index input) { return is_aligned_[input]; };
    for_each_stretch(call, is_aligned, [&](Range stretch) {
      walk_.for_each_block(stretch, [&](Index row, const Offsets& start, LoopNest& nest) {
        const auto first = [&](Index side) {
          return is_aligned_[side] ? call.inputs[side].row(row)
                                   : call.inputs[side].data + start[side];
        };
        combine(nest, first(0), first(1), call.output.row(row));
      });
      if (!node_.epilogue.does_nothing()) {
        float* output = call.output.row(stretch.begin);
        const Index size = stretch.size() * call.output.row_size;
        kernels_.activate(node_.epilogue, {output}, {output}, 1, size);
      }
    });
  }

 private:
  void combine(LoopNest& nest, const float* left, const float* right, float* output) const {
    const Loop across = nest.pop();
    const Loop down = nest.pop();
    nest.for_each([&](const Offsets& at) {
      kernels_.combine(node_.arithmetic, {{left + at[0], down.strides[0]}, across.strides[0] == 0},
                       {{right + at[1], down.strides[1]}, across.strides[1] == 0},
                       {output + at[output_side], down.strides[output_side]}, down.count,
                       across.count);
    });
  }

  const Node& node_;
  const Kernels& kernels_;
  StridedWalk walk_;
  std::array<bool, 2> is_aligned_;
};

/// The input is a stack of matrices, each of which it averages down the columns.
class Mean final : public Step {
 public:
  Mean(const Binding& binding, Dims output) : Step(std::move(output)), kernels_(binding.kernels) {
    const Dims& input = binding.operands[0];
    const Dims& axes = binding.node.axes;
    const Index matrices = product(input, 0, axes.front());
    height_ = product(input, axes.front(), axes.back() + 1);
    width_ = product(input, axes.back() + 1, std::ssize(input));
    const bool keeps_rows = axes.front() >= row_axes(input);
    matrices_per_row_ = keeps_rows ? product(input, row_axes(input), axes.front()) : 1;
    number_work(keeps_rows ? rows : matrices, matrices_per_row_ * height_ * width_ / 2);
    streams = keeps_rows;
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    return streams ? std::optional(wanted) : std::nullopt;
  }

  void run(const Call& call) const override {
    if (!streams) {
      return average(call.inputs[0].data + call.rows.begin * height_ * width_,
                     call.output.data + call.rows.begin * width_, call.rows.size());
    }
    for_each_stretch(call, every_input, [&](Range stretch) {
      average(call.inputs[0].row(stretch.begin), call.output.row(stretch.begin),
              stretch.size() * matrices_per_row_);
    });
  }

 private:
  void average(const float* input, float* output, Index matrices) const {
    // The runtime gives zero for the mean of nothing.
    if (height_ == 0) {
      std::fill_n(output, matrices * width_, 0.0F);
    } else if (width_ == 1) {
      kernels_.row_means(input, output, matrices, height_);
    } else {
      for (Index matrix = 0; matrix < matrices; ++matrix) {
        kernels_.column_means({input + matrix * height_ * width_, width_}, output + matrix * width_,
                              height_, width_);
      }
    }
  }

  const Kernels& kernels_;
  Index height_ = 0;
  Index width_ = 0;
  Index matrices_per_row_ = 1;
};

}  // namespace

StepPointer bind_rowwise(const Binding& binding) { return std::make_unique<Rowwise>(binding); }

StepPointer bind_binary(const Binding& binding) {
  return std::make_unique<Binary>(binding, binding.operands[0], binding.operands[1]);
}

StepPointer bind_mean(const Binding& binding) {
  Dims dims = binding.operands[0];
  for (const Index axis : binding.node.axes) dims[axis] = 1;
  return std::make_unique<Mean>(binding, std::move(dims));
}

}  // namespace mortar::fast_cpu
