#include "fast_cpu/steps/elementwise.hpp"

#include <cmath>

namespace mortar::fast_cpu {

namespace {

class Mapping final : public Step {
 public:
  Mapping(const Kernels& kernels, Type result, const Tensors& operands, BlockKernel kernel)
      : Step(operands[0].dims, result),
        kernels_(kernels),
        kernel_(std::move(kernel)),
        walk_(operands) {
    for (std::size_t at = 0; at < operands.size(); ++at) {
      is_aligned_[at] = row_pitch(operands[at]).has_value();
      sizes_[at] = bytes_of(operands[at].type);
    }
    sizes_[output_side] = bytes_of(type);
  }

  bool absorb_epilogue(const Epilogue& epilogue) override { return append(epilogue_, epilogue); }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    return is_aligned_[input] ? std::optional(wanted) : std::nullopt;
  }

  void run(const Call& call) const override {
    const auto is_aligned = [&](Index input) { return is_aligned_[input]; };
    for_each_stretch(call, is_aligned, [&](Range stretch) {
      walk_.for_each_block(stretch, [&](Index row, const Offsets& start, LoopNest& nest) {
        fill(call, row, start, nest);
      });
      if (!epilogue_.does_nothing()) {
        float* output = call.output.row(stretch.begin);
        kernels_.activate(epilogue_, {output}, {output}, 1, stretch.size() * row_size);
      }
    });
  }

 private:
  void fill(const Call& call, Index row, const Offsets& start, LoopNest& nest) const {
    const Loop across = nest.pop();
    const Loop down = nest.pop();
    const auto side = [&](Index at, std::byte* first, const Offsets& offsets) {
      return Block::Side{first + offsets[at] * sizes_[at], down.strides[at],
                         across.strides[at] == 0};
    };
    nest.for_each([&](const Offsets& offsets) {
      Block block{.output = side(output_side, call.output.row<std::byte>(row), offsets),
                  .rows = down.count,
                  .columns = across.count};
      for (Index at = 0; at < std::ssize(call.inputs); ++at) {
        const View& view = call.inputs[at];
        block.inputs[at] = side(
            at, is_aligned_[at] ? view.row<std::byte>(row) : view.bytes + start[at] * sizes_[at],
            offsets);
      }
      kernel_(block);
    });
  }

  const Kernels& kernels_;
  BlockKernel kernel_;
  StridedWalk walk_;
  std::array<bool, most_inputs> is_aligned_{};
  Offsets sizes_{};
  Epilogue epilogue_;
};

/// Whether a kernel can run along the result's innermost axis.
bool suits_kernels(const Tensor& operand, const Dims& result) {
  for (Index axis = operand.rank() - 1; axis >= 0; --axis) {
    if (result[axis] == 1) continue;
    return operand.dims[axis] == 1 || operand.strides[axis] == 0 || operand.strides[axis] == 1;
  }
  return true;
}

std::optional<Tensor> have_producer_combine(Planner& planner, Arithmetic arithmetic,
                                            const Tensor& result, const Tensor& other,
                                            const Dims& dims) {
  Step* producer = result.dims == dims ? planner.sole_producer(result) : nullptr;
  if (producer == nullptr) return std::nullopt;
  const auto extra = producer->absorb(planner, arithmetic, result, broadcast_to(other, dims));
  return extra ? std::optional(planner.extend(result, *extra)) : std::nullopt;
}

}  // namespace

Tensor map_blocks(Planner& planner, Type result, Tensors operands, BlockKernel kernel) {
  Dims dims = operands[0].dims;
  for (const Tensor& operand : operands) {
    if (operand.dims != dims) dims = broadcast(dims, operand.dims);
  }
  const Index rank = std::ssize(dims);
  const Dims order = shared_order(operands, rank);
  const Dims stored = permuted(dims, order);
  for (Tensor& operand : operands) {
    operand = transposed(with_rank(std::move(operand), rank), order);
    if (!suits_kernels(operand, stored)) operand = planner.dense(operand);
    operand = broadcast_to(std::move(operand), stored);
    // An image one pixel high has as many rows to share out as a sequence.
    while (operand.rank() > 3 && operand.dims[1] == 1) {
      operand = with_axis_removed(std::move(operand), 1);
    }
  }
  Tensor made =
      planner.add<Mapping>(operands, planner.kernels(), result, operands, std::move(kernel));
  if (made.rank() != rank) made = planner.reshaped(made, stored);
  return transposed(std::move(made), inverse_order(order));
}

Tensor activate(Planner& planner, const Tensor& input, const Epilogue& epilogue) {
  if (epilogue.does_nothing()) return input;
  Step* producer = planner.sole_producer(input);
  if (producer != nullptr && producer->absorb_epilogue(epilogue)) return input;
  if (input.repeats()) {
    Tensor single = input;
    for (Index axis = 0; axis < input.rank(); ++axis) {
      if (input.strides[axis] == 0) single.dims[axis] = std::min<Index>(input.dims[axis], 1);
    }
    return broadcast_to(activate(planner, single, epilogue), input.dims);
  }
  return map_blocks(planner, Type::float32, {input},
                    [&kernels = planner.kernels(), epilogue](const Block& block) {
                      kernels.activate(epilogue, block.inputs[0].operand().values,
                                       block.output.floats(), block.rows, block.columns);
                    });
}

Tensor combine(Planner& planner, Arithmetic arithmetic, const Tensor& left, const Tensor& right) {
  const Dims dims = broadcast(left.dims, right.dims);
  const bool commutes = arithmetic == Arithmetic::add || arithmetic == Arithmetic::multiply;
  // The later operand first, so that no result has to wait longer than it would have.
  const bool right_is_later = right.storage > left.storage;
  for (const bool turns : {right_is_later, !right_is_later}) {
    const Tensor& result = turns ? right : left;
    const Tensor& other = turns ? left : right;
    // Shapes may be calculated from known floats, so those are rounded exactly as written.
    if (planner.is_known(result) || result.count() != element_count(dims)) continue;
    if (const auto number = planner.number(other)) {
      if (const auto epilogue = as_epilogue(arithmetic, *number, turns)) {
        return with_rank(activate(planner, result, *epilogue), std::ssize(dims));
      }
    }
    if (turns && !commutes) continue;
    if (auto made = have_producer_combine(planner, arithmetic, result, other, dims)) return *made;
  }
  return map_blocks(planner, Type::float32, {left, right},
                    [&kernels = planner.kernels(), arithmetic](const Block& block) {
                      kernels.combine(arithmetic, block.inputs[0].operand(),
                                      block.inputs[1].operand(), block.output.floats(), block.rows,
                                      block.columns);
                    });
}

std::optional<Epilogue> as_epilogue(Arithmetic arithmetic, float number, bool number_first) {
  if (!std::isfinite(number)) return std::nullopt;
  switch (arithmetic) {
    case Arithmetic::add: return Epilogue{.shift = number};
    case Arithmetic::subtract:
      return number_first ? Epilogue{.scale = -1, .shift = number} : Epilogue{.shift = -number};
    case Arithmetic::multiply: return Epilogue{.scale = number};
    case Arithmetic::divide:
      if (number_first || !std::isnormal(1 / number)) return std::nullopt;
      return Epilogue{.scale = 1 / number};
    default: return std::nullopt;
  }
}

}  // namespace mortar::fast_cpu
