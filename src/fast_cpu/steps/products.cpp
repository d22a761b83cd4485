#include "fast_cpu/steps/products.hpp"

#include <cmath>

#include "fast_cpu/kernels/dots.hpp"
#include "fast_cpu/steps/bfloat_matrix.hpp"
#include "fast_cpu/steps/geometry.hpp"
#include "fast_cpu/steps/halves.hpp"

namespace mortar::fast_cpu {

namespace {

Dims with_columns(Dims dims, Index columns) {
  dims.back() = columns;
  return dims;
}

bool is_read_in_place(const Dims& strides, Index rows) {
  return rows <= few_queries && (strides.back() == 1 || strides.end()[-2] == 1);
}

Tensor with_matrices_turned(Tensor tensor) {
  std::swap(tensor.dims.back(), tensor.dims.end()[-2]);
  std::swap(tensor.strides.back(), tensor.strides.end()[-2]);
  return tensor;
}

/// Heads that share keys get a copy each in the model. Here they need none.
Tensor before_repeating(const Planner& planner, const Tensor& tensor) {
  const Tensor* original = planner.repeated_in(tensor);
  if (original == nullptr || original->rank() < 2 || original->count() != tensor.count()) {
    return tensor;
  }
  const auto has_its_matrices = [&](const Tensor& view) {
    return view.is_dense() &&
           std::equal(view.dims.end() - 2, view.dims.end(), original->dims.end() - 2);
  };
  if (has_its_matrices(tensor)) return *original;
  return has_its_matrices(with_matrices_turned(tensor)) ? with_matrices_turned(*original) : tensor;
}

}  // namespace

Index Products::Matrices::start(Index matrix) const {
  Index offset = 0;
  for (Index axis = std::ssize(dims) - 3; axis >= 0; matrix /= dims[axis--]) {
    offset += matrix % dims[axis] * strides[axis];
  }
  return offset;
}

Products::Products(const Kernels& kernels, const Tensor& left, const Tensor& right,
                   Precision precision)
    : Step(with_columns(left.dims, right.dims.back())),
      kernels_(kernels),
      inputs_{{left.dims, left.strides}, {right.dims, right.strides, right.type}},
      output_{dims, dense_strides(dims)},
      left_order_(memory_order(left)),
      matrices_(product(dims, 0, std::ssize(dims) - 2)),
      queries_(dims.end()[-2]),
      keys_(kernels.plan_panels(left.dims.back(), left.dims.back(), dims.back())),
      precision_(precision),
      tile_rows_(
          std::max(whole_tiles, precision == Precision::bf16 ? kernels.dots->tile_rows : 0)) {
  plan_work();
}

Tensor Products::right_side(Planner& planner, Tensor right, Index rows) {
  right = before_repeating(planner, right);
  return is_read_in_place(right.strides, rows) ? right
                                               : in_precision(planner, right, Type::float32);
}

void Products::plan_work() {
  // A block's scores stay in the cache between the two products.
  const Index fitting = caches().second / 4 / bytes_of(Type::float32, pitch_for(keys_.columns));
  block_ = std::clamp<Index>(fitting / tile_rows_, 1, 2) * tile_rows_;
  number_work(matrices_, queries_ * keys_.columns);
  cost += matrices_ * std::max(2.0 * queries_, costs::pass) * (keys_.size + values_.size);
  constexpr Index enough_matrices = 16;
  // Each thread packs the right side for itself, so a few queries are shared out only if need be.
  const Index least_parts = std::clamp<Index>(queries_ / whole_tiles, 1, matrices_ < 4 ? 4 : 1);
  parts = matrices_ < enough_matrices ? std::max(queries_ / (2 * block_), least_parts) : 1;
  if (parts > 1) band = 1;
  values_at_ = scores_at_ = spare_at_ = packed_floats(1, keys_);
  if (has_values_) {
    scores_at_ += packed_floats(std::ssize(inputs_) - 1, values_);
    spare_at_ = scores_at_ + round_up(block_ * (pitch_for(keys_.columns) + 1), floats_per_line);
  }
  scratch = spare_at_;
  if (precision_ == Precision::bf16) {
    scratch += std::max(BfloatMatrix(kernels_, keys_).scratch(block_),
                        BfloatMatrix(kernels_, values_).scratch(block_));
  }
}

Products* Products::making(Planner& planner, const Tensor& scores) {
  auto* step = dynamic_cast<Products*>(planner.sole_producer(scores));
  const bool keeps_matrices = step != nullptr && scores.rank() >= 2 && scores.is_dense() &&
                              scores.dims.back() == step->keys_.columns &&
                              scores.dims.end()[-2] == step->queries_;
  return keeps_matrices && !step->has_values_ ? step : nullptr;
}

bool Products::absorb_epilogue(const Epilogue& epilogue) {
  if (has_values_) return false;
  if (has_softmax_ || !adjustments_.empty() || !append(epilogue_, epilogue)) {
    adjustments_.push_back({Adjustment::Kind::epilogue, epilogue});
  }
  return true;
}

Tensor Products::add_operand(Planner& planner, const Tensor& operand, Adjustment adjustment) {
  Tensor input = operand;
  if (input.dims.back() > 1 && input.strides.back() != 0 && input.strides.back() != 1) {
    for (Index axis = 0; axis < input.rank(); ++axis) {
      if (input.strides[axis] == 0) input.dims[axis] = 1;
    }
    input = broadcast_to(planner.dense(input), operand.dims);
  }
  adjustment.input = std::ssize(inputs_);
  adjustments_.push_back(adjustment);
  inputs_.push_back({input.dims, input.strides});
  return input;
}

std::optional<Tensor> Products::absorb(Planner& planner, Arithmetic arithmetic,
                                       const Tensor& result, const Tensor& other) {
  if (making(planner, result) != this) return std::nullopt;
  return add_operand(planner, other,
                     {.kind = Adjustment::Kind::arithmetic, .arithmetic = arithmetic});
}

Tensor Products::absorb_fill(Planner& planner, const Tensor& mask, bool wanted, float fill) {
  return add_operand(planner, mask,
                     {.kind = Adjustment::Kind::fill, .wanted = wanted, .fill = fill});
}

bool Products::absorb_softmax(bool zeroes_nan) {
  if (has_softmax_) return false;
  has_softmax_ = true;
  before_softmax_ = adjustments_.size();
  zeroes_nan_ = zeroes_nan;
  return true;
}

std::optional<Tensor> Products::absorb_values(Planner& planner, const Tensor& scores,
                                              const Tensor& values) {
  if (!has_softmax_ || values.dims.back() == 0) return std::nullopt;
  has_values_ = true;
  values_ = kernels_.plan_panels(keys_.columns, keys_.columns, values.dims.back());
  inputs_.push_back({values.dims, values.strides, values.type});

  // Laid out as the queries are, the heads need no copy to be joined again.
  Tensor result = scores;
  result.dims = with_columns(scores.dims, values_.columns);
  const bool follows_queries =
      std::ssize(left_order_) == result.rank() && left_order_.back() == result.rank() - 1;
  const Dims order = follows_queries ? left_order_ : identity_order(result.rank());
  dims = permuted(result.dims, order);
  check_size(dims);
  row_size = fast_cpu::row_size(dims);
  result.strides = permuted(dense_strides(dims), inverse_order(order));
  output_ = {result.dims, result.strides};
  plan_work();
  return planner.extend(std::move(result), values);
}

template <typename Element>
Strided<const Element> Products::rows_of(const Call& call, Index input, Index matrix,
                                         Index first) const {
  const Matrices& source = inputs_[input];
  return {call.inputs[input].data<Element>() + source.start(matrix) + first * source.row_stride(),
          source.row_stride()};
}

bool Products::packs(Index input) const {
  return !is_read_in_place(inputs_[input].strides, queries_);
}

bool Products::in_bfloats(Index input, const Panels& panels) const {
  const Matrices& right = inputs_[input];
  return precision_ == Precision::bf16 && BfloatMatrix::suits(queries_, panels) &&
         (right.row_stride() == 1 || right.strides.back() == 1);
}

Index Products::packed_floats(Index input, const Panels& panels) const {
  return round_up(
      in_bfloats(input, panels) ? BfloatMatrix(kernels_, panels).packed_floats() : panels.size,
      floats_per_line);
}

void Products::pack(const Call& call, Index input, const Panels& panels, Index matrix,
                    float* packed) const {
  if (!packs(input)) return;
  const Matrices& source = inputs_[input];
  const float* first = call.inputs[input].data() + source.start(matrix);
  if (in_bfloats(input, panels)) {
    return BfloatMatrix(kernels_, panels)
        .pack(first, source.row_stride(), source.strides.back(), packed, call.scratch + spare_at_);
  }
  kernels_.pack(panels, first, source.row_stride(), source.strides.back(), nullptr, packed);
}

void Products::multiply(const Call& call, Index input, Index matrix, const Product& product) const {
  if (in_bfloats(input, product.panels)) {
    return BfloatMatrix(kernels_, product.panels).multiply(product, call.scratch + spare_at_);
  }
  if (packs(input)) return kernels_.multiply(product);
  const Matrices& right = inputs_[input];
  const std::byte* first = call.inputs[input].bytes + right.start(matrix) * bytes_of(right.type);
  const bool are_halves = right.type == Type::float16;
  const Index depth = product.panels.depth;
  const Index columns = product.panels.columns;
  for (Index row = 0; row < product.rows; ++row) {
    if (right.strides.back() == 1) {
      kernels_.weigh_rows(product.left.row(row),
                          {first, right.row_stride(), depth, columns, are_halves},
                          product.output.row(row));
    } else {
      kernels_.dot_rows(product.left.row(row),
                        {first, right.strides.back(), columns, depth, are_halves},
                        product.output.row(row));
    }
  }
  const Source made{product.output.data, product.output.pitch};
  if (!product.epilogue.does_nothing()) {
    kernels_.activate(product.epilogue, made, product.output, product.rows, columns);
  }
  if (product.residual.data != nullptr) {
    kernels_.combine(Arithmetic::add, {made}, {product.residual}, product.output, product.rows,
                     columns);
  }
}

void Products::run(const Call& call) const {
  const Index share = round_up(divide_up(queries_, parts), tile_rows_);
  const Range queries{call.part * share, std::min((call.part + 1) * share, queries_)};
  for (Index matrix = call.rows.begin; matrix < call.rows.end && !queries.empty(); ++matrix) {
    if (call.memo != matrix) {
      pack(call, 1, keys_, matrix, call.scratch);
      if (has_values_) {
        pack(call, std::ssize(inputs_) - 1, values_, matrix, call.scratch + values_at_);
      }
      call.memo = matrix;
    }
    for (Index first = queries.begin; first < queries.end; first += block_) {
      attend(call, matrix, {first, std::min(first + block_, queries.end)});
    }
  }
}

void Products::attend(const Call& call, Index matrix, Range queries) const {
  const Index count = queries.size();
  const Index columns = keys_.columns;
  const Target output{
      call.output.data() + output_.start(matrix) + queries.begin * output_.row_stride(),
      output_.row_stride()};
  float* values = call.scratch + values_at_;
  const Target scores =
      has_values_ ? Target{call.scratch + scores_at_, pitch_for(columns)} : output;
  // A mask that is simply added costs the product nothing.
  const auto earlier =
      std::span(adjustments_).first(has_softmax_ ? before_softmax_ : adjustments_.size());
  const bool adds_mask = !earlier.empty() && adjustments_[0].kind == Adjustment::Kind::arithmetic &&
                         adjustments_[0].arithmetic == Arithmetic::add &&
                         inputs_[adjustments_[0].input].column_stride() != 0;
  multiply(
      call, 1, matrix,
      {.rows = count,
       .left = rows_of<float>(call, 0, matrix, queries.begin),
       .weights = call.scratch,
       .panels = keys_,
       .columns = {0, columns},
       .residual = adds_mask ? rows_of<float>(call, adjustments_[0].input, matrix, queries.begin)
                             : Source(),
       .epilogue = epilogue_,
       .output = scores,
       .is_far = !has_values_});
  const auto apply = [&](std::span<const Adjustment> some) {
    for (const Adjustment& adjustment : some) adjust(call, adjustment, matrix, queries, scores);
  };
  const auto later = std::span(adjustments_).subspan(earlier.size());
  apply(earlier.subspan(adds_mask ? 1 : 0));
  if (!has_softmax_) return;
  if (!has_values_) {
    kernels_.softmax({scores.data, scores.pitch}, output, count, columns, zeroes_nan_);
    return apply(later);
  }
  float* sums = scores.row(block_);
  kernels_.exponentiate(scores, sums, count, columns);
  for (Index row = 0; row < count && zeroes_nan_; ++row) {
    if (!std::isnan(sums[row])) continue;
    std::fill_n(scores.row(row), columns, 0.0F);
    sums[row] = 1;
  }
  for (Index row = 0; row < count; ++row) sums[row] = 1 / sums[row];
  const auto normalise = [&](Target rows, Index width) {
    kernels_.combine(Arithmetic::multiply, {{rows.data, rows.pitch}}, {{sums, 1}, true}, rows,
                     count, width);
  };
  if (!later.empty()) normalise(scores, columns);
  apply(later);
  multiply(call, std::ssize(inputs_) - 1, matrix,
           {.rows = count,
            .left = {scores.data, scores.pitch},
            .weights = values,
            .panels = values_,
            .columns = {0, values_.columns},
            .output = output});
  // There are fewer results than scores to divide by the sums.
  if (later.empty()) normalise(output, values_.columns);
}

void Products::adjust(const Call& call, const Adjustment& adjustment, Index matrix, Range queries,
                      Target scores) const {
  const Operand before{{scores.data, scores.pitch}};
  const Index count = queries.size();
  if (adjustment.kind == Adjustment::Kind::epilogue) {
    return kernels_.activate(adjustment.epilogue, before.values, scores, count, keys_.columns);
  }
  const bool repeats = inputs_[adjustment.input].column_stride() == 0;
  if (adjustment.kind == Adjustment::Kind::arithmetic) {
    const Operand other{rows_of<float>(call, adjustment.input, matrix, queries.begin), repeats};
    return kernels_.combine(adjustment.arithmetic, before, other, scores, count, keys_.columns);
  }
  const Operand fill{{&adjustment.fill, 0}, true};
  kernels_.select({rows_of<std::uint8_t>(call, adjustment.input, matrix, queries.begin), repeats},
                  adjustment.wanted ? fill : before, adjustment.wanted ? before : fill, scores,
                  count, keys_.columns);
}

}  // namespace mortar::fast_cpu
