#include "fast_cpu/ops/quantise.hpp"

#include "fast_cpu/steps/quantisation.hpp"

namespace mortar::fast_cpu {

namespace {

/// The scales or the zero points, shaped to broadcast to `x`.
Tensor along(Planner& planner, const Tensor& list, const Tensor& x, std::optional<Index> axis) {
  if (list.count() == 1 && list.rank() <= 1) return planner.reshaped(list, {});
  if (!axis || list.dims != Dims{x.dims[axis_in(*axis, x.rank())]}) {
    throw ShapeError("scales or zero points of shape " + to_string(list.dims) + " do not fit " +
                     to_string(x.dims));
  }
  Dims dims(x.rank(), 1);
  dims[axis_in(*axis, x.rank())] = list.count();
  return planner.reshaped(list, dims);
}

class Quantise final : public Operator {
 public:
  explicit Quantise(std::optional<Index> axis) : axis_(axis) {}

  Rounding rounding(Index input) const override {
    return input == 0 ? Rounding::absorbed : Rounding::amplified;
  }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Tensor& x = inputs[0];
    return {quantise(planner, x, along(planner, inputs[1], x, axis_),
                     along(planner, inputs[2], x, axis_))};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    return in_passes(inputs[0], 1, 1);
  }

 private:
  std::optional<Index> axis_;
};

/// Gives a scale and a zero point that cover its input.
class ChooseQuantisation final : public Operator {
 public:
  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    return choose_quantisation(planner, inputs[0]);
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    Estimate estimate = in_passes(inputs[0], 0.5, 0.5);
    estimate.result = {};
    return estimate;
  }
};

bool is_given(const Import& import, Index position) {
  return position != unknown && import.has_input(position);
}

/// An axis is needed unless the scale is known to be single.
std::optional<Index> axis_of(const Import& import) {
  Import::require(import.get<Index>("block_size", 0) == 0, "it has a scale for each block");
  const auto scale = import.constant(1);
  if (scale != nullptr && scale->count() == 1) return std::nullopt;
  return import.get<Index>("axis", 1);
}

/// Null unless every input is a constant.
std::shared_ptr<const Quantised> read_quantised(const Import& import, QuantisedInput input,
                                                std::optional<Index> axis) {
  Quantised found{import.constant(input.integers), {1}, {0}};
  const auto scales = is_given(import, input.scale) ? import.constant(input.scale) : nullptr;
  const auto zeros =
      is_given(import, input.zero_point) ? import.constant(input.zero_point) : nullptr;
  if (found.integers == nullptr || (is_given(import, input.scale) && scales == nullptr) ||
      (is_given(import, input.zero_point) && zeros == nullptr)) {
    return nullptr;
  }
  const Type type = found.integers->type;
  if (type != Type::int8 && type != Type::uint8 && type != Type::int32) {
    Import::decline("fast-cpu does not dequantise " + std::string(name_of(type)));
  }
  const Dims& dims = found.integers->dims;
  const Index rank = std::ssize(dims);
  const bool has_axis = axis && Range{-rank, rank}.contains(*axis);
  found.axis = has_axis ? axis_in(*axis, rank) : 0;
  const auto fits = [&](const std::shared_ptr<const Constant>& list, Type wanted) {
    return list == nullptr ||
           (list->type == wanted && ((list->count() == 1 && list->dims.size() <= 1) ||
                                     (has_axis && list->dims == Dims{dims[found.axis]})));
  };
  Import::require(fits(scales, Type::float32) && fits(zeros, type) && found.integers->count() > 0,
                  "its scales or zero points do not fit its weights");
  found.name = found.integers->name + " along " + std::to_string(found.axis);
  if (scales != nullptr) found.scales = scales->floats();
  if (zeros != nullptr) found.zero_points = zeros->integers();
  for (const auto& list : {scales, zeros}) found.name += '\0' + (list != nullptr ? list->name : "");
  return std::make_shared<Quantised>(std::move(found));
}

Values quantise_linear(Import& import) {
  const ValueId x = import.floats(0);
  const Type asked = type_from_onnx(import.get<Index>("output_dtype", 2));
  const Type type = import.get<Index>("output_dtype", 0) == 0 ? Type::uint8 : asked;
  Import::require(import.has_input(2) || std::ranges::count(byte_types, type) > 0,
                  "its result is not of 8 bits");
  Import::require(import.get<Index>("precision", 0) <= 1, "it divides in another precision");
  const ValueId zero_points = zero_point_at(import, 2, type);
  return {import.emit(Quantise(axis_of(import)), {x, import.floats(1), zero_points},
                      import.type_of(zero_points))};
}

}  // namespace

Tensors Dequantise::plan(Planner& planner, const Tensors& inputs) const {
  const Tensor& x = inputs[0];
  return {dequantise(planner, x, along(planner, inputs[1], x, axis),
                     along(planner, inputs[2], x, axis))};
}

Estimate Dequantise::estimate(std::span<const Guess> inputs) const {
  return in_passes(inputs[0], 1, 1);
}

ValueId zero_point_at(Import& import, Index position, Type type) {
  constexpr std::uint8_t zero = 0;
  return is_given(import, position) ? import.input(position, byte_types)
                                    : import.add(constant_from(type, {}, &zero));
}

ValueId dequantised(Import& import, QuantisedInput input, std::optional<Index> axis) {
  if (auto constant = read_quantised(import, input, axis)) return import.add(dequantised(constant));
  const ValueId x = import.input(input.integers, byte_types);
  const ValueId zero_points = zero_point_at(import, input.zero_point, import.type_of(x));
  Import::require(import.type_of(zero_points) == import.type_of(x),
                  "its zero point has another type");
  const ValueId scales =
      is_given(import, input.scale) ? import.floats(input.scale) : import.number(1);
  return import.emit(Dequantise(axis), {x, scales, zero_points}, Type::float32);
}

ValueId dequantised_weights(Import& import, QuantisedInput input, Index axis) {
  const auto constant = read_quantised(import, input, axis);
  Import::require(constant != nullptr, "its weights may change from run to run");
  return import.add(dequantised(constant));
}

ValueId quantised(Import& import, ValueId x, Index position, Type otherwise) {
  const ValueId zero_point = zero_point_at(import, position + 1, otherwise);
  return import.emit(Quantise(std::nullopt), {x, import.floats(position), zero_point},
                     import.type_of(zero_point));
}

Values dynamically_quantised(Import& import, ValueId x) {
  const Values how =
      import.emit(std::make_shared<ChooseQuantisation>(), {x}, {Type::float32, Type::uint8});
  return {import.emit(Quantise(std::nullopt), {x, how[0], how[1]}, Type::uint8), how[0], how[1]};
}

void add_quantise_rules(Rules& rules) {
  rules["QuantizeLinear"] = rules["com.microsoft.QuantizeLinear"] = quantise_linear;
  rules["DequantizeLinear"] = rules["com.microsoft.DequantizeLinear"] =
      [](Import& import) -> Values { return {dequantised(import, {0, 1, 2}, axis_of(import))}; };
  rules["DynamicQuantizeLinear"] = [](Import& import) {
    return dynamically_quantised(import, import.floats(0));
  };
}

}  // namespace mortar::fast_cpu
