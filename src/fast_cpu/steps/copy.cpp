#include "fast_cpu/steps/copy.hpp"

#include <cstring>

#include "fast_cpu/steps/loops.hpp"

namespace mortar::fast_cpu {

namespace {

class StridedCopy final : public Step {
 public:
  StridedCopy(const Kernels& kernels, const Tensor& input)
      : Step(input.dims, input.type),
        kernels_(kernels),
        walk_({&input, 1}),
        is_aligned_(row_pitch(input).has_value()) {
    for (Index axis = 0; axis < row_axes(dims); ++axis) {
      // Rows that lie side by side in the input should be read together.
      if (input.strides[axis] == 1 && dims[axis] > 1) band = round_up(band, floats_per_line);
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
        const std::byte* first =
            is_aligned_ ? input.row<std::byte>(row) : input.bytes + start[0] * bytes_of(type);
        if (type == Type::float32) {
          return copy_floats(nest, reinterpret_cast<const float*>(first), call.output.row(row));
        }
        with_width(type, [&]<typename Element>(Element) {
          copy_singly(nest, reinterpret_cast<const Element*>(first), call.output.row<Element>(row));
        });
      });
    });
  }

 private:
  void copy_floats(LoopNest& nest, const float* input, float* output) const {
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

  template <typename Element>
  static void copy_singly(LoopNest& nest, const Element* input, Element* output) {
    const Loop across = nest.pop();
    const Index step = across.strides[0];
    nest.for_each([&](const Offsets& at) {
      const Element* from = input + at[0];
      Element* to = output + at[output_side];
      if (step == 0) {
        std::fill_n(to, across.count, *from);
      } else if (step == 1) {
        std::copy_n(from, across.count, to);
      } else {
        for (Index x = 0, count = across.count; x < count; ++x) to[x] = from[x * step];
      }
    });
  }

  const Kernels& kernels_;
  StridedWalk walk_;
  bool is_aligned_;
};

/// The output is a matrix in which each input has some of the columns. An empty input of another
/// shape has none, and the runtime leaves its share unwritten at the end; here that is zeros.
class Joining final : public Step {
 public:
  Joining(const Kernels& kernels, const Tensors& inputs, Index axis, Dims output)
      : Step(std::move(output), inputs[0].type),
        kernels_(kernels),
        width_(bytes_of(type, product(dims, axis, std::ssize(dims)))),
        gap_(width_),
        is_aligned_(axis >= row_axes(dims)) {
    for (const Tensor& input : inputs) {
      widths_.push_back(bytes_of(type, product(input.dims, axis, input.rank())));
      gap_ -= widths_.back();
    }
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    return is_aligned_ ? std::optional(wanted) : std::nullopt;
  }

  void run(const Call& call) const override {
    const auto is_aligned = [&](Index /*input*/) { return is_aligned_; };
    for_each_stretch(call, is_aligned, [&](Range stretch) {
      if (gap_ > 0) {
        std::memset(call.output.row(stretch.begin), 0, stretch.size() * call.output.pitch);
      }
      is_aligned_ ? join_within_rows(call, stretch) : join_whole_rows(call, stretch);
    });
  }

 private:
  void join_within_rows(const Call& call, Range stretch) const {
    constexpr Index unit = sizeof(float);
    const Index lines = stretch.size() * call.output.pitch / width_;
    auto* output = call.output.row<std::byte>(stretch.begin);
    for (std::size_t input = 0; input < widths_.size(); ++input) {
      const Index width = widths_[input];
      const auto* from = call.inputs[input].row<std::byte>(stretch.begin);
      if (type == Type::float32) {
        kernels_.copy({reinterpret_cast<const float*>(from), width / unit},
                      {reinterpret_cast<float*>(output), width_ / unit}, lines, width / unit);
      } else {
        for (Index line = 0; line < lines; ++line) {
          std::memcpy(output + line * width_, from + line * width, width);
        }
      }
      output += width;
    }
  }

  void join_whole_rows(const Call& call, Range stretch) const {
    auto* output = call.output.row<std::byte>(stretch.begin);
    const Index end = stretch.end * call.output.pitch;
    for (Index at = stretch.begin * call.output.pitch; at < end;) {
      Index column = at % width_;
      Index count = std::min(width_ - column, end - at);
      if (column < width_ - gap_) {
        std::size_t input = 0;
        for (; column >= widths_[input]; ++input) column -= widths_[input];
        count = std::min(widths_[input] - column, end - at);
        std::memcpy(output, call.inputs[input].bytes + at / width_ * widths_[input] + column,
                    count);
      }
      output += count;
      at += count;
    }
  }

  const Kernels& kernels_;
  Dims widths_;  ///< in bytes, as are the next two
  Index width_;
  Index gap_;
  bool is_aligned_;
};

Dims joined_dims(const Tensors& pieces, Index axis) {
  const auto has_elements = [](const Tensor& piece) { return piece.count() > 0; };
  // As in the runtime, an empty input need not match the others.
  const auto filled = std::ranges::find_if(pieces, has_elements);
  const Dims& reference = filled == pieces.end() ? pieces[0].dims : filled->dims;
  Dims dims = reference;
  dims[axis] = 0;
  for (const Tensor& piece : pieces) {
    bool fits = piece.dims.size() == reference.size();
    for (Index other = 0; fits && has_elements(piece) && other < piece.rank(); ++other) {
      fits = other == axis || piece.dims[other] == reference[other];
    }
    if (!fits)
      throw ShapeError("cannot join " + to_string(reference) + " and " + to_string(piece.dims));
    dims[axis] += piece.dims[axis];
  }
  return dims;
}

}  // namespace

Tensor copy_of(Planner& planner, const Tensor& tensor) {
  return planner.add<StridedCopy>({tensor}, planner.kernels(), tensor);
}

Tensor concatenate(Planner& planner, const Tensors& pieces, Index axis) {
  const auto has_other_rank = [&](const Tensor& piece) { return piece.rank() != pieces[0].rank(); };
  if (std::ranges::any_of(pieces, has_other_rank)) throw ShapeError("its inputs differ in rank");
  const Dims dims = joined_dims(pieces, axis);
  if (element_count(dims) == 0) return planner.known(pieces[0].type, dims, Buffer(0).bytes());
  const Dims order = shared_order(pieces, std::ssize(dims));
  const Dims back = inverse_order(order);
  Tensors inputs;
  for (const Tensor& piece : pieces) {
    if (piece.count() > 0) inputs.push_back(planner.dense(transposed(piece, order)));
  }
  if (inputs.empty()) throw ShapeError("cannot join empty inputs to " + to_string(dims));
  return transposed(
      planner.add<Joining>(inputs, planner.kernels(), inputs, back[axis], permuted(dims, order)),
      back);
}

}  // namespace mortar::fast_cpu
