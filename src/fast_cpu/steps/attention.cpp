// Products of two computed tensors, alone or as the two halves of attention.

#include "fast_cpu/steps/steps.hpp"

namespace mortar::fast_cpu {

namespace {

/// A stack of matrices with the model's axes, however it is stored. A broadcast axis has stride 0.
struct Matrices {
  Dims dims;
  Dims strides;

  Matrices(const Dims& stored, const Dims& order, Index rank) {
    const Dims axes = inverse_order(order);
    dims = with_rank(permuted(stored, axes), rank);
    strides = with_rank(permuted(dense_strides(stored), axes), rank);
    for (Index axis = 0; axis < rank; ++axis) {
      if (dims[axis] == 1) strides[axis] = 0;
    }
  }

  Dims stack() const { return {dims.begin(), dims.end() - 2}; }
  Index rows() const { return dims.end()[-2]; }
  Index columns() const { return dims.back(); }
  Index row_stride() const { return strides.end()[-2]; }
  Index column_stride() const { return strides.back(); }
};

void check_inner_sizes(const Dims& left, const Dims& right) {
  if (left.back() != right.end()[-2]) {
    throw ShapeError("cannot multiply " + to_string(left) + " by " + to_string(right));
  }
}

Dims product_dims(const Dims& left, const Matrices& right) {
  check_inner_sizes(left, right.dims);
  Dims dims = broadcast({left.begin(), left.end() - 2}, right.stack());
  dims.push_back(left.end()[-2]);
  dims.push_back(right.columns());
  return dims;
}

class Attention final : public Step {
 public:
  Attention(const Binding& binding, std::vector<Matrices> operands, Dims output)
      : Step(std::move(output)),
        kernels_(binding.kernels),
        operands_(std::move(operands)),
        factor_(binding.node.factor),
        attends_(operands_.size() > 2),
        queries_(dims.end()[-2]) {
    const Index depth = operands_[0].columns();
    keys_ = kernels_.plan_panels(depth, depth, attends_ ? operands_[2].rows() : dims.back());
    if (attends_) values_ = kernels_.plan_panels(keys_.columns, keys_.columns, dims.back());
    const Index matrices = product(dims, 0, std::ssize(dims) - 2);
    number_work(matrices, queries_ * keys_.columns);
    cost += 2.0 * matrices * queries_ * (keys_.size + values_.size);
    if (matrices < 16) parts = std::max<Index>(queries_ / queries_per_part, 1);
    scratch = round_up(keys_.size, floats_per_line) + round_up(values_.size, floats_per_line) +
              queries_per_block * keys_.columns;
  }

  void run(const Call& call) const override {
    const Index share = divide_up(queries_, parts);
    const Range queries{call.part * share, std::min((call.part + 1) * share, queries_)};
    float* keys = call.scratch;
    float* values = keys + round_up(keys_.size, floats_per_line);
    float* scores = values + round_up(values_.size, floats_per_line);
    for (Index matrix = call.rows.begin; matrix < call.rows.end; ++matrix) {
      pack(keys_, 1, start(call, 1, matrix), keys);
      if (attends_) pack(values_, 2, start(call, 2, matrix), values);
      const Source left{start(call, 0, matrix), operands_[0].row_stride()};
      const Target output{call.output.data + matrix * queries_ * dims.back(), dims.back()};
      for (Index first = queries.begin; first < queries.end; first += queries_per_block) {
        const Index count = std::min(queries_per_block, queries.end - first);
        const Target result{output.row(first), output.pitch};
        kernels_.multiply({.rows = count,
                           .left = {left.row(first), left.pitch},
                           .weights = keys,
                           .panels = keys_,
                           .columns = {0, keys_.columns},
                           .epilogue = {.scale = factor_},
                           .output = attends_ ? Target{scores, keys_.columns} : result});
        if (!attends_) continue;
        if (operands_.size() > 3) add_mask(start(call, 3, matrix), {first, first + count}, scores);
        if (keys_.columns > 0) kernels_.softmax(scores, scores, count, keys_.columns);
        kernels_.multiply({.rows = count,
                           .left = {scores, keys_.columns},
                           .weights = values,
                           .panels = values_,
                           .columns = {0, values_.columns},
                           .output = result});
      }
    }
  }

 private:
  /// A block's scores stay in the cache between the two products.
  static constexpr Index queries_per_block = 48;
  /// Each part packs the keys and values again.
  static constexpr Index queries_per_part = 4 * queries_per_block;

  const float* start(const Call& call, Index operand, Index matrix) const {
    const float* data = call.inputs[operand].data;
    for (Index axis = std::ssize(dims) - 3; axis >= 0; --axis) {
      data += matrix % dims[axis] * operands_[operand].strides[axis];
      matrix /= dims[axis];
    }
    return data;
  }

  void pack(const Panels& panels, Index operand, const float* data, float* packed) const {
    const Matrices& source = operands_[operand];
    kernels_.pack(panels, data, source.row_stride(), source.column_stride(), nullptr, packed);
  }

  void add_mask(const float* data, Range queries, float* scores) const {
    const Matrices& mask = operands_[3];
    const Operand rows{{data + queries.begin * mask.row_stride(), mask.row_stride()},
                       mask.column_stride() == 0};
    kernels_.combine(Arithmetic::add, {{scores, keys_.columns}}, rows, {scores, keys_.columns},
                     queries.size(), keys_.columns);
  }

  const Kernels& kernels_;
  std::vector<Matrices> operands_;
  float factor_;
  bool attends_;
  Index queries_;
  Panels keys_;
  Panels values_;
};

}  // namespace

StepPointer bind_attention(const Binding& binding) {
  const Node& node = binding.node;
  std::vector<Matrices> operands;
  operands.reserve(node.inputs.size());
  for (std::size_t input = 0; input < node.inputs.size(); ++input) {
    operands.emplace_back(binding.operands[input], node.orders[input], node.rank);
  }
  Dims dims = product_dims(operands[0].dims, operands[1]);
  if (operands.size() > 3) dims = broadcast(dims, operands[3].dims);
  if (operands.size() > 2) dims = product_dims(dims, operands[2]);
  return std::make_unique<Attention>(binding, std::move(operands), std::move(dims));
}

}  // namespace mortar::fast_cpu
