// Transposes, slices and concatenation.

#include "fast_cpu/graph/shape_math.hpp"
#include "fast_cpu/steps/loops.hpp"
#include "fast_cpu/steps/steps.hpp"

namespace mortar::fast_cpu {

namespace {

/// Where each element of the output lies in the input.
struct Selection {
  Dims dims;
  Dims strides;
  Index offset = 0;

  void narrow(Index axis, Range range, Index step) {
    dims[axis] = divide_up(range.size(), step);
    offset += range.begin * strides[axis];
    strides[axis] *= step;
  }
};

Range split_piece(const Node& node, Index size) {
  const Index pieces = std::ssize(node.sizes);
  Dims sizes = node.sizes;
  if (sizes[0] == unknown) {
    sizes.assign(pieces, divide_up(size, pieces));
    sizes.back() = size - (pieces - 1) * sizes[0];
  }
  const auto fits = [&](Index piece) { return piece >= 0 && piece <= size; };
  if (!std::ranges::all_of(sizes, fits) || std::reduce(sizes.begin(), sizes.end()) != size) {
    throw ShapeError("cannot split an axis of " + std::to_string(size) + " as " + to_string(sizes));
  }
  const Index begin = std::reduce(sizes.begin(), sizes.begin() + node.piece);
  return {begin, begin + sizes[node.piece]};
}

Selection select(const Node& node, const std::vector<Dims>& operands) {
  const Dims& input = operands[0];
  Selection selection{input, dense_strides(input)};
  if (node.op == Op::transpose) {
    return {permuted(input, node.axes), permuted(selection.strides, node.axes)};
  }
  for (std::size_t at = 0; at < node.axes.size(); ++at) {
    const Index axis = node.axes[at];
    if (node.op == Op::split) {
      selection.narrow(axis, split_piece(node, input[axis]), 1);
    } else {
      selection.narrow(axis, clamp_slice(operands[1][at], operands[2][at], input[axis]),
                       node.steps[at]);
    }
  }
  return selection;
}

class StridedCopy final : public Step {
 public:
  StridedCopy(const Binding& binding, const Selection& selection)
      : Step(selection.dims),
        kernels_(binding.kernels),
        walk_(dims, selection.strides, selection.strides),
        offset_(selection.offset) {
    const Dims& input = binding.operands[0];
    const Dims dense = dense_strides(input);
    for (Index axis = 0; axis < row_axes(dims); ++axis) {
      is_aligned_ =
          is_aligned_ && dims[axis] == input[axis] && selection.strides[axis] == dense[axis];
      // Rows that lie side by side in the input should be read together.
      if (selection.strides[axis] == 1 && dims[axis] > 1) band = round_up(band, floats_per_line);
    }
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    return is_aligned_ ? std::optional(wanted) : std::nullopt;
  }

  void run(const Call& call) const override {
    const View& input = call.inputs[0];
    const auto is_aligned = [&](Index /*input*/) { return is_aligned_; };
    for_each_stretch(call, is_aligned, [&](Range stretch) {
      walk_.for_each_block(stretch, [&](Index row, const Offsets& start, LoopNest& nest) {
        const float* first = is_aligned_ ? input.row(row) : input.data + start[0];
        copy(nest, first + offset_, call.output.row(row));
      });
    });
  }

 private:
  void copy(LoopNest& nest, const float* input, float* output) const {
    const Loop across = nest.pop();
    const bool is_contiguous = across.strides[0] == 1;
    const Loop down = is_contiguous ? nest.pop() : nest.pop_contiguous();
    nest.for_each([&](const Offsets& at) {
      const Target target{output + at[output_side], down.strides[output_side]};
      if (is_contiguous) {
        kernels_.copy({input + at[0], down.strides[0]}, target, down.count, across.count);
      } else {
        kernels_.transpose({input + at[0], across.strides[0]}, target, across.count, down.count);
      }
    });
  }

  const Kernels& kernels_;
  StridedWalk walk_;
  Index offset_;
  bool is_aligned_ = true;
};

/// The output is a matrix in which each input has some of the columns. An empty input of another
/// shape has none, and the runtime leaves its share unwritten at the end; here that is zeros.
class Concat final : public Step {
 public:
  Concat(const Binding& binding, Dims output) : Step(std::move(output)), kernels_(binding.kernels) {
    const Index axis = binding.node.axes[0];
    for (const Dims& input : binding.operands) {
      widths_.push_back(element_count(input) > 0 ? product(input, axis, std::ssize(input)) : 0);
    }
    width_ = product(dims, axis, std::ssize(dims));
    gap_ = width_ - std::reduce(widths_.begin(), widths_.end());
    is_aligned_ = axis >= row_axes(dims);
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    return follows_rows(input) ? std::optional(wanted) : std::nullopt;
  }

  void run(const Call& call) const override {
    const auto is_aligned = [&](Index input) { return follows_rows(input); };
    for_each_stretch(call, is_aligned, [&](Range stretch) {
      if (gap_ > 0) {
        std::fill_n(call.output.row(stretch.begin), stretch.size() * call.output.row_size, 0.0F);
      }
      is_aligned_ ? join_within_rows(call, stretch) : join_whole_rows(call, stretch);
    });
  }

 private:
  bool follows_rows(Index input) const { return is_aligned_ && widths_[input] > 0; }

  void join_within_rows(const Call& call, Range stretch) const {
    const Index lines = stretch.size() * call.output.row_size / width_;
    float* output = call.output.row(stretch.begin);
    for (std::size_t input = 0; input < widths_.size(); ++input) {
      const Index width = widths_[input];
      if (width == 0) continue;
      kernels_.copy({call.inputs[input].row(stretch.begin), width}, {output, width_}, lines, width);
      output += width;
    }
  }

  void join_whole_rows(const Call& call, Range stretch) const {
    float* output = call.output.row(stretch.begin);
    const Index end = stretch.end * call.output.row_size;
    for (Index at = stretch.begin * call.output.row_size; at < end;) {
      std::size_t input = 0;
      Index column = at % width_;
      if (column >= width_ - gap_) {
        const Index skipped = std::min(width_ - column, end - at);
        output += skipped;
        at += skipped;
        continue;
      }
      for (; column >= widths_[input]; ++input) column -= widths_[input];
      const Index count = std::min(widths_[input] - column, end - at);
      output = std::copy_n(call.inputs[input].data + at / width_ * widths_[input] + column, count,
                           output);
      at += count;
    }
  }

  const Kernels& kernels_;
  Dims widths_;
  Index width_ = 0;
  Index gap_ = 0;
  bool is_aligned_ = false;
};

}  // namespace

StepPointer bind_strided_copy(const Binding& binding) {
  return std::make_unique<StridedCopy>(binding, select(binding.node, binding.operands));
}

StepPointer bind_concat(const Binding& binding) {
  const Index axis = binding.node.axes[0];
  const auto has_elements = [](const Dims& input) { return element_count(input) > 0; };
  // As in the runtime, an empty input need not match the others.
  const auto filled = std::ranges::find_if(binding.operands, has_elements);
  const Dims& reference = filled == binding.operands.end() ? binding.operands[0] : *filled;
  Dims dims = reference;
  dims[axis] = 0;
  for (const Dims& input : binding.operands) {
    Dims comparable = input;
    comparable[axis] = reference[axis];
    if (comparable != reference && has_elements(input)) {
      throw ShapeError("cannot join " + to_string(reference) + " and " + to_string(input));
    }
    dims[axis] += input[axis];
  }
  return std::make_unique<Concat>(binding, std::move(dims));
}

}  // namespace mortar::fast_cpu
