#include "fast_cpu/ops/normalise.hpp"

#include <cmath>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/ops/arithmetic.hpp"
#include "fast_cpu/steps/elementwise.hpp"

namespace mortar::fast_cpu {

namespace {

Tensor by_channel(Tensor list, const Tensor& x) {
  // Without an axis for channels there is a single one.
  if (x.rank() == 1 && list.dims == Dims{1}) return list;
  if (x.rank() < 2 || list.dims != Dims{x.dims[1]}) {
    throw ShapeError("expected " + std::to_string(list.count()) + " channels, got " +
                     to_string(x.dims));
  }
  while (list.rank() < x.rank() - 1) list = with_axis_added(std::move(list), 1);
  return list;
}

bool broadcasts_to(const Dims& dims, const Dims& target) {
  return std::ranges::equal(dims, target,
                            [](Index size, Index most) { return size == 1 || size == most; });
}

}  // namespace

Tensors Normalise::plan(Planner& planner, const Tensors& inputs) const {
  const Tensor& x = inputs[0];
  Tensors operands(inputs.begin() + 1, inputs.end());
  for (std::size_t at = 0; at < operands.size(); ++at) {
    if (followers[at].is_by_channel) operands[at] = by_channel(operands[at], x);
  }
  Index applied = 0;
  Tensor result = x.count() == 0 ? x : normalise(planner, x, operands, applied);
  for (; applied < std::ssize(operands); ++applied) {
    result = combine(planner, followers[applied].arithmetic, result, operands[applied]);
  }
  return {with_rank(std::move(result), least_rank)};
}

Tensor Normalise::normalise(Planner& planner, const Tensor& x, std::span<const Tensor> operands,
                            Index& applied) const {
  const Columns columns(planner, x, groups > 0 && x.rank() <= 2 ? Dims() : axes.among(x.rank()));
  const bool has_channels_last = x.rank() > 2 && columns.span.begin == 1 &&
                                 columns.order.back() == 1 && columns.width() == x.dims[1];
  if (groups > 0 && (!has_channels_last || x.dims[1] % groups != 0)) {
    if (x.rank() == 0 || x.count() / x.dims[0] % groups != 0) {
      throw ShapeError("cannot divide " + to_string(x.dims) + " into " + std::to_string(groups) +
                       " groups");
    }
    const Tensor rows =
        planner.reshaped(planner.dense(x), {x.dims[0], groups, x.count() / x.dims[0] / groups});
    return planner.reshaped(normalise_rows(planner, how, rows, {}, {}), x.dims);
  }

  // The followers that are small fold into one scale and one shift.
  const bool by_rows = columns.width() == 1 && groups == 0;
  Dims small = columns.reduced_dims();
  if (by_rows) {
    small = columns.stored.dims;
    std::fill_n(small.begin(), columns.span.begin, 1);
  }
  Statistics statistics;
  if (!by_rows)
    statistics = measure_columns(planner, how, columns, groups > 0 ? x.dims[1] / groups : 1);
  Tensor& scale = statistics.factor;
  Tensor shift;
  for (; applied < std::ssize(operands) && operands[applied].rank() <= x.rank(); ++applied) {
    Tensor operand = transposed(with_rank(operands[applied], x.rank()), columns.order);
    if (!broadcasts_to(operand.dims, small)) break;
    operand.is_exclusive = false;
    const Arithmetic arithmetic = followers[applied].arithmetic;
    if (arithmetic == Arithmetic::multiply) {
      scale = scale.exists() ? combine(planner, arithmetic, scale, operand) : operand;
      if (shift.exists()) shift = combine(planner, arithmetic, shift, operand);
    } else {
      shift = shift.exists() ? combine(planner, arithmetic, shift, operand) : operand;
    }
  }

  if (by_rows) {
    const auto list = [&](const Tensor& some) {
      return some.exists() ? planner.dense(broadcast_to(some, small)) : some;
    };
    return columns.restore(
        planner, normalise_rows(planner, how, columns.as_rows(planner), list(scale), list(shift)),
        columns.stored.dims);
  }
  const Tensors all{columns.stored, statistics.centre, scale,
                    shift.exists() ? shift : planner.known_number(0)};
  const Tensor result =
      map_blocks(planner, Type::float32, all, [&kernels = planner.kernels()](const Block& block) {
        const auto& [values, centre, factor, addend] = block.inputs;
        kernels.standardise(values.operand(), centre.operand(), factor.operand(), addend.operand(),
                            block.output.floats(), block.rows, block.columns);
      });
  return transposed(result, inverse_order(columns.order));
}

Estimate Normalise::estimate(std::span<const Guess> inputs) const {
  return in_passes(inputs[0], axes == Axes::from(2) ? 1.5 : 3, axes == Axes::from(2) ? 3 : 2);
}

Tensors BatchNorm::plan(Planner& planner, const Tensors& inputs) const {
  const Tensor& x = inputs[0];
  const Tensor scaled = combine(planner, Arithmetic::multiply, x, by_channel(inputs[1], x));
  return {combine(planner, Arithmetic::add, scaled, by_channel(inputs[2], x))};
}

Estimate BatchNorm::estimate(std::span<const Guess> inputs) const {
  return in_passes(inputs[0], 1, 1.5);
}

namespace {

bool is_all(const Import& import, Index position, float wanted) {
  const auto constant = import.constant(position);
  return constant != nullptr &&
         std::ranges::all_of(constant->floats(), [&](float value) { return value == wanted; });
}

/// The scale and the shift are the inputs at these positions, if they are there.
ValueId normalised(Import& import, Normalise op, ValueId x, Index scale, Index shift,
                   bool is_by_channel) {
  op.how.epsilon = import.get("epsilon", op.how.epsilon);
  Values inputs{x};
  for (const auto& [position, arithmetic, idle] :
       {std::tuple{scale, Arithmetic::multiply, 1.0F}, std::tuple{shift, Arithmetic::add, 0.0F}}) {
    if (position == unknown || !import.has_input(position)) continue;
    const ValueId operand = import.floats(position);
    if (is_by_channel && is_all(import, position, idle)) continue;
    inputs.push_back(operand);
    op.followers.push_back({arithmetic, is_by_channel});
  }
  return import.emit(std::move(op), inputs);
}

Rule layer_norm(bool centres) {
  return [centres](Import& import) -> Values {
    const Normalise op(Axes::from(import.get<Index>("axis", -1)), {1e-5F, centres});
    return {normalised(import, op, import.floats(0), 1, 2, false)};
  };
}

Rule skip_layer_norm(bool centres) {
  return [centres](Import& import) -> Values {
    ValueId sum = import.floats(0);
    for (const Index position : {centres ? 4 : 3, 1}) {
      if (!import.has_input(position)) continue;
      sum = import.emit(Binary(Arithmetic::add), {sum, import.floats(position)});
    }
    const Normalise op({{-1}}, {1e-12F, centres});
    return {normalised(import, op, sum, 2, centres ? 3 : unknown, false), unknown, unknown, sum};
  };
}

Values group_norm(Import& import) {
  Import::require(import.node().version >= 21, "its scales are by group, as before opset 21");
  Normalise op(Axes::from(2), {1e-5F});
  op.groups = import.get<Index>("num_groups", 0);
  Import::require(op.groups > 0, "it has no groups");
  return {normalised(import, op, import.floats(0), 1, 2, true)};
}

Values batch_norm(Import& import) {
  const ValueId x = import.floats(0);
  Import::require(import.node().version >= 7 && !import.is_set("training_mode") &&
                      import.is_set("spatial", true),
                  "it is for training");
  const auto statistic = [&](Index position) {
    return import.weights(position, "statistics")->floats();
  };
  std::vector<float> scales = statistic(1);
  std::vector<float> shifts = statistic(2);
  const std::vector<float> average = statistic(3);
  const std::vector<float> variance = statistic(4);
  const std::size_t channels = scales.size();
  Import::require(
      shifts.size() == channels && average.size() == channels && variance.size() == channels,
      "its statistics differ in length");
  for (std::size_t c = 0; c < channels; ++c) {
    scales[c] /= std::sqrt(variance[c] + import.get("epsilon", 1e-5F));
    shifts[c] -= average[c] * scales[c];
  }
  const Dims dims{std::ssize(scales)};
  return {import.emit(BatchNorm(), {x, import.add(float_constant(dims, scales)),
                                    import.add(float_constant(dims, shifts))})};
}

}  // namespace

void add_normalise_rules(Rules& rules) {
  rules["LayerNormalization"] = layer_norm(true);
  rules["RMSNormalization"] = rules["SimplifiedLayerNormalization"] = layer_norm(false);
  rules["com.microsoft.SkipLayerNormalization"] = skip_layer_norm(true);
  rules["com.microsoft.SkipSimplifiedLayerNormalization"] = skip_layer_norm(false);
  rules["InstanceNormalization"] = [](Import& import) -> Values {
    return {normalised(import, Normalise(Axes::from(2), {1e-5F}), import.floats(0), 1, 2, true)};
  };
  rules["GroupNormalization"] = group_norm;
  rules["BatchNormalization"] = batch_norm;
}

}  // namespace mortar::fast_cpu
