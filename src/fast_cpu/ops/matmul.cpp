#include "fast_cpu/ops/matmul.hpp"

#include "fast_cpu/kernels/dots.hpp"
#include "fast_cpu/ops/activation.hpp"
#include "fast_cpu/ops/arithmetic.hpp"
#include "fast_cpu/steps/elementwise.hpp"
#include "fast_cpu/steps/halves.hpp"
#include "fast_cpu/steps/products.hpp"

namespace mortar::fast_cpu {

Linear::Linear(const std::shared_ptr<const Constant>& matrix, bool inputs_first, Index rank)
    : Weighted({.constant = matrix,
                .outputs = matrix->dims[inputs_first ? 1 : 0],
                .inputs = matrix->dims[inputs_first ? 0 : 1],
                .inputs_first = inputs_first},
               rank, rank - 1) {}

Tensors Linear::plan(Planner& planner, const Tensors& inputs) const {
  const Tensor& x = inputs[0];
  if (x.rank() == 0 || (least_rank == 2 && x.rank() != 2) || x.dims.back() != weights.inputs) {
    throw ShapeError("expected " + std::string(least_rank == 2 ? "a matrix of " : "") +
                     std::to_string(weights.inputs) + " columns, got " + to_string(x.dims));
  }
  Dims order = x.is_dense() ? Dims() : memory_order(x);
  if (order.empty() || order.back() != x.rank() - 1) order = identity_order(x.rank());
  const Tensor rows = planner.dense(transposed(x, order));
  const Tensor result = method != nullptr
                            ? method->multiply(planner, rows, nullptr, std::span(inputs).subspan(1))
                            : multiply_by_weights(planner, layer(planner), rows);
  return {transposed(result, inverse_order(order))};
}

Estimate Linear::estimate(std::span<const Guess> inputs) const {
  // A few rows read their weights in several streams at once, which the runtime does not.
  Rates rates = method != nullptr ? method->rates() : Rates{.own_fetch = 0.7 * costs::weight_fetch};
  rates.own *= narrowness(weights.inputs, weights.outputs);
  return estimate_product({inputs[0].count / weights.inputs, inputs[0].is_open}, rates);
}

void Linear::allow(const Allowance& allowance) {
  if (method == nullptr) method = reduced_method(allowance, weights, costs::product);
}

Precision for_computed_sides(const Allowance& allowance) {
  const DotKernels& dots = *allowance.dots;
  const bool gains = 2 * dots.cost < costs::product || !allowance.if_faster;
  return dots.sum_bfloats != nullptr && gains ? Precision::bf16 : Precision::exact;
}

Tensor multiply_matrices(Planner& planner, Tensor left, Tensor right, Precision precision) {
  if (left.rank() == 0 || right.rank() == 0 ||
      left.dims.back() != right.dims[std::max<Index>(right.rank() - 2, 0)]) {
    throw ShapeError("cannot multiply " + to_string(left.dims) + " by " + to_string(right.dims));
  }
  if (right.rank() == 1) {
    const Tensor column = multiply_matrices(planner, left, with_axis_added(right, 1), precision);
    return with_axis_removed(column, column.rank() - 1);
  }
  if (left.rank() == 1) {
    const Tensor row = multiply_matrices(planner, with_rank(left, 2), right, precision);
    return with_axis_removed(row, row.rank() - 2);
  }

  const Dims stack = broadcast({left.dims.begin(), left.dims.end() - 2},
                               {right.dims.begin(), right.dims.end() - 2});
  const auto stacked = [&](const Tensor& operand) {
    Dims dims = stack;
    dims.insert(dims.end(), operand.dims.end() - 2, operand.dims.end());
    return broadcast_to(operand, dims);
  };
  if (left.dims.back() > 1 && left.strides.back() != 1) left = planner.dense(left);
  const bool keeps_stack = stacked(left).dims == left.dims;
  left = stacked(left);
  right = Products::right_side(planner, stacked(right), left.dims.end()[-2]);
  if (Products* scores = keeps_stack ? Products::making(planner, left) : nullptr) {
    if (auto attended = scores->absorb_values(planner, left, right)) return *attended;
  }
  return planner.add<Products>({left, right}, planner.kernels(), left, right, precision);
}

Tensors MatMul::plan(Planner& planner, const Tensors& inputs) const {
  Tensors sides = inputs;
  if (sides.size() > 2) {
    if (sides[1].count() == 1) std::swap(sides[1], sides[2]);
    // One number may as well scale the queries as a whole cache of keys.
    const bool scales_left = sides[2].count() == 1 && sides[0].count() < sides[1].count() &&
                             sides[2].rank() <= std::min(sides[0].rank(), sides[1].rank());
    Tensor& scaled = sides[scales_left ? 0 : 1];
    scaled = combine(planner, Arithmetic::multiply, in_precision(planner, scaled, Type::float32),
                     in_precision(planner, sides[2], Type::float32));
  }
  const auto operand = [&](Index side) {
    Dims order = identity_order(sides[side].rank());
    if (turns_[side] && order.size() > 1) std::swap(order.back(), order.end()[-2]);
    return transposed(sides[side], order);
  };
  return {multiply_matrices(planner, operand(0), operand(1), precision_)};
}

/// As one of attention's two products. The right side has to be packed, or else read from memory.
Estimate MatMul::estimate(std::span<const Guess> inputs) const {
  constexpr double usual_columns = 128;
  const Guess left = inputs[0];
  const double operations = 2 * left.count * (left.is_open ? usual_columns : usual_columns / 2);
  return {left,
          operations * costs::runtime_product + inputs[1].count * costs::pass,
          operations * costs::product + 2 * inputs[1].count * costs::pass + costs::step,
          false,
          operations / 2,
          precision_};
}

namespace {

ValueId scaled(Import& import, ValueId x, float factor) {
  return factor == 1 ? x : import.emit(Activation({.scale = factor}), {x});
}

ValueId plain_product(Import& import, bool turns_left, bool turns_right, Index rank) {
  const ValueId left = import.floats(0);
  const auto constant = import.constant(1);
  if (constant != nullptr && constant->dims.size() == 2 && !turns_left) {
    return import.emit(Linear(import.weights(1, "weights"), !turns_right, rank), {left});
  }
  return import.emit(MatMul(turns_left, turns_right), {left, import.floats(1)});
}

ValueId scaled_product(Import& import, Index rank) {
  return scaled(import,
                plain_product(import, import.is_set("transA"), import.is_set("transB"), rank),
                import.get("alpha", 1.0F));
}

Values gemm(Import& import) {
  Import::require(import.node().version >= 7, "it broadcasts by the rules of opsets before 7");
  const ValueId result = scaled_product(import, 2);
  const float beta = import.get("beta", 1.0F);
  if (!import.has_input(2) || beta == 0) return {result};
  return {import.emit(Binary(Arithmetic::add), {result, scaled(import, import.floats(2), beta)})};
}

}  // namespace

void add_matmul_rules(Rules& rules) {
  rules["MatMul"] = [](Import& import) -> Values {
    return {plain_product(import, false, false, 1)};
  };
  rules["Gemm"] = gemm;
  rules["com.microsoft.FusedMatMul"] = [](Import& import) -> Values {
    Import::require(!import.is_set("transBatchA") && !import.is_set("transBatchB"),
                    "it transposes the batch");
    return {scaled_product(import, 1)};
  };
}

}  // namespace mortar::fast_cpu
