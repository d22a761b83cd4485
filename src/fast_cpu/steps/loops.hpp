#pragma once

#include <array>

#include "fast_cpu/steps/step.hpp"

namespace mortar::fast_cpu {

constexpr Index most_inputs = 4;
constexpr Index output_side = most_inputs;
constexpr Index sides = most_inputs + 1;

using Offsets = std::array<Index, sides>;

/// An axis of the output, and how far each input and the output move along it.
struct Loop {
  Index count;
  Offsets strides;
};

/// Nested loops, outermost first, in which neighbours that run on from each other are one.
class LoopNest {
 public:
  void push(const Loop& loop) {
    if (loop.count == 1) return;
    bool joins = size_ > 0;
    for (Index side = 0; joins && side < sides; ++side) {
      joins = loops_[size_ - 1].strides[side] == loop.count * loop.strides[side];
    }
    if (joins) {
      loops_[size_ - 1] = {loops_[size_ - 1].count * loop.count, loop.strides};
    } else {
      loops_[size_++] = loop;
    }
  }

  /// Removes the innermost loop. There is always one, if only of a single step.
  Loop pop() { return size_ > 0 ? loops_[--size_] : Loop{1, {1, 1, 1, 1, 1}}; }

  /// Removes a loop along which the first input is contiguous, or else returns a single step.
  Loop pop_contiguous() {
    for (Index at = 0; at < size_; ++at) {
      if (loops_[at].strides[0] != 1) continue;
      std::rotate(loops_.begin() + at, loops_.begin() + at + 1, loops_.begin() + size_);
      return pop();
    }
    return {1, {}};
  }

  template <typename Visit>
  void for_each(const Visit& visit, Index depth = 0, Offsets offsets = {}) const {
    if (depth == size_) return visit(offsets);
    for (Index step = 0; step < loops_[depth].count; ++step) {
      for_each(visit, depth + 1, offsets);
      for (Index side = 0; side < sides; ++side) offsets[side] += loops_[depth].strides[side];
    }
  }

 private:
  /// Each has two steps or more, and check_size() allows fewer than 2^47 elements.
  std::array<Loop, 48> loops_;
  Index size_ = 0;
};

/// Walks an output by rows, and its inputs by strides of their own.
class StridedWalk {
 public:
  /// The inputs have the output's shape.
  explicit StridedWalk(std::span<const Tensor> inputs) {
    const Dims& dims = inputs[0].dims;
    const Index missing = 2 - row_axes(dims);
    loops_.resize(missing + dims.size(), {1, {}});
    for (Index axis = std::ssize(dims) - 1, stride = 1; axis >= 0; stride *= dims[axis--]) {
      Loop& loop = loops_[missing + axis];
      loop.count = dims[axis];
      for (std::size_t at = 0; at < inputs.size(); ++at)
        loop.strides[at] = inputs[at].strides[axis];
      loop.strides[output_side] = stride;
    }
  }

  /// Covers the rows with blocks. Visits each block's first row, offsets and loops.
  template <typename Visit>
  void for_each_block(Range rows, const Visit& visit) const {
    const Index height = loops_[1].count;
    for (Index row = rows.begin; row < rows.end;) {
      const Index outer = row / height;
      const Index inner = row - outer * height;
      const Index whole = inner == 0 ? (rows.end - row) / height : 0;
      const Index count = whole > 0 ? height : std::min(height - inner, rows.end - row);
      LoopNest nest;
      nest.push({std::max<Index>(whole, 1), loops_[0].strides});
      nest.push({count, loops_[1].strides});
      for (std::size_t axis = 2; axis < loops_.size(); ++axis) nest.push(loops_[axis]);
      Offsets offsets;
      for (Index side = 0; side < sides; ++side) {
        offsets[side] = outer * loops_[0].strides[side] + inner * loops_[1].strides[side];
      }
      visit(row, offsets, nest);
      row += std::max<Index>(whole, 1) * count;
    }
  }

 private:
  std::vector<Loop> loops_;
};

}  // namespace mortar::fast_cpu
