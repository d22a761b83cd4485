// Operators whose inputs are quantised. Each is translated as the float operator between
// dequantising and quantising, and fuse_quantised() then has the products work on the bytes.

#include "fast_cpu/ops/arithmetic.hpp"
#include "fast_cpu/ops/conv.hpp"
#include "fast_cpu/ops/quantise.hpp"

namespace mortar::fast_cpu {

namespace {

Type type_at(Import& import, Index position) {
  return import.type_of(import.input(position, byte_types));
}

ValueId matrix_at(Import& import, QuantisedInput input, Index output_axis = 1) {
  const ValueId matrix = dequantised_weights(import, input, output_axis);
  Import::require(import.constant(input.integers)->dims.size() == 2,
                  "its weights are not a matrix");
  return matrix;
}

/// MatMulInteger and ConvInteger, whose result is the sums themselves.
Values sum_products(Import& import, const char* op, ValueId weights) {
  const ValueId x = import.input(0, byte_types);
  const ValueId sums = import.as(op, {dequantised(import, {0, unknown, 2}), weights})[0];
  const auto layer = import.graph().match<Weighted>(sums);
  const auto* conv = dynamic_cast<const Conv*>(layer.op);
  // So few products of bytes are exact in float32 too.
  if (conv != nullptr && conv->is_depthwise() && conv->windows.taps() <= 256) {
    return import.as("Cast", {sums}, {{"to", static_cast<Index>(Type::int32)}});
  }
  layer->method = integer_method();
  import.graph().nodes.back().inputs = {x, zero_point_at(import, 2, import.type_of(x))};
  import.graph().values[sums].type = Type::int32;
  return {sums};
}

/// A bias of int32 counts in steps of the input's scale times the weights'.
ValueId integer_bias(Import& import, Index position, Index input_scale, Index weight_scales,
                     float factor = 1) {
  if (!import.has_input(position)) return unknown;
  const auto bias = import.constant(position);
  Import::require(bias != nullptr && bias->type == Type::int32,
                  "its bias may change from run to run");
  const std::vector<float> left = import.weights(input_scale, "scale")->floats();
  const std::vector<float> right = import.weights(weight_scales, "scales")->floats();
  Import::require(left.size() == 1 && (right.size() == 1 || (bias->dims.size() == 1 &&
                                                             std::ssize(right) == bias->count())),
                  "its bias does not fit its scales");
  std::vector<float> values;
  for (const Index steps : bias->integers()) {
    values.push_back(static_cast<float>(steps) *
                     (factor * left[0] * right[right.size() == 1 ? 0 : values.size()]));
  }
  return import.add(float_constant(bias->dims, values));
}

Values linear_conv(Import& import) {
  const ValueId result =
      import.as("Conv", {dequantised(import, {0, 1, 2}), dequantised_weights(import, {3, 4, 5}, 0),
                         integer_bias(import, 8, 1, 4)})[0];
  return {quantised(import, result, 6, type_at(import, 0))};
}

/// With scales and zero points that broadcast, such as a row of them for each matrix of a stack.
ValueId dequantised_stack(Import& import, QuantisedInput input) {
  const auto scale = import.constant(input.scale);
  if (scale != nullptr && scale->count() == 1) return dequantised(import, input);
  const auto as_floats = [&](Index position) { return dequantised(import, {position}); };
  const ValueId steps = import.emit(Binary(Arithmetic::subtract),
                                    {as_floats(input.integers), as_floats(input.zero_point)});
  return import.emit(Binary(Arithmetic::multiply), {steps, import.floats(input.scale)});
}

Values linear_matmul(Import& import) {
  const auto constant = import.constant(3);
  const bool is_matrix = constant != nullptr && constant->dims.size() == 2;
  const ValueId right =
      is_matrix ? matrix_at(import, {3, 4, 5}) : dequantised_stack(import, {3, 4, 5});
  return {quantised(import, import.as("MatMul", {dequantised(import, {0, 1, 2}), right})[0], 6,
                    type_at(import, 0))};
}

Values integer_gemm(Import& import) {
  const ValueId result =
      import.as("Gemm", {dequantised(import, {0, 1, 2}),
                         matrix_at(import, {3, 4, 5}, import.is_set("transB") ? 0 : 1),
                         integer_bias(import, 6, 1, 4, import.get("alpha", 1.0F))})[0];
  return {import.has_input(7) ? quantised(import, result, 7, Type::uint8) : result};
}

ValueId times_weights(Import& import, ValueId left, QuantisedInput weights) {
  return import.as("MatMul", {left, matrix_at(import, weights)})[0];
}

ValueId with_float_bias(Import& import, ValueId x, Index bias) {
  if (!import.has_input(bias)) return x;
  return import.emit(Binary(Arithmetic::add), {x, import.floats(bias)});
}

Values dynamic_matmul(Import& import) {
  const ValueId left = import.emit(Dequantise(std::nullopt),
                                   dynamically_quantised(import, import.floats(0)), Type::float32);
  return {with_float_bias(import, times_weights(import, left, {1, 2, 3}), 4)};
}

/// The runtime's fusion may put the weights' scales in the place of the input's. Those multiply the
/// result, so there may be one for each row.
Values matmul_to_float(Import& import) {
  const auto weights = import.constant(3);
  const Index input_scale = weights != nullptr ? 2 : 3;
  const ValueId product =
      times_weights(import, dequantised(import, {0, unknown, 4}), {1, 5 - input_scale, 5});
  const ValueId scaled =
      import.emit(Binary(Arithmetic::multiply), {product, import.floats(input_scale)});
  return {with_float_bias(import, scaled, 6)};
}

Values integer_attention(Import& import) {
  Import::require(!import.has_input(8), "it has a cache");
  return import.as("com.microsoft.Attention",
                   {dequantised(import, {0, 3, 6}), matrix_at(import, {1, 4, 7}), import.floats(2),
                    import.has_input(5) ? import.input(5) : unknown});
}

/// Each of the operands has its scale and zero point after it, and those of the result follow.
Rule linear(const char* op, Index operands) {
  return [=](Import& import) -> Values {
    Import::require(!import.is_set("channels_last"), "its channels are last");
    Values inputs;
    for (Index at = 0; at < 3 * operands; at += 3) {
      inputs.push_back(dequantised(import, {at, at + 1, at + 2}));
    }
    return {quantised(import, import.as(op, inputs)[0], 3 * operands, type_at(import, 0))};
  };
}

Values linear_concat(Import& import) {
  Values inputs;
  for (Index at = 2; at < std::ssize(import.node().inputs); at += 3) {
    inputs.push_back(dequantised(import, {at, at + 1, at + 2}));
  }
  return {quantised(import, import.as("Concat", inputs)[0], 0, type_at(import, 2))};
}

}  // namespace

void add_integer_operators_rules(Rules& rules) {
  rules["MatMulInteger"] = [](Import& import) {
    return sum_products(import, "MatMul", matrix_at(import, {1, unknown, 3}));
  };
  rules["ConvInteger"] = [](Import& import) {
    return sum_products(import, "Conv", dequantised_weights(import, {1, unknown, 3}, 0));
  };
  rules["QLinearConv"] = linear_conv;
  rules["QLinearMatMul"] = linear_matmul;
  rules["com.microsoft.QGemm"] = integer_gemm;
  rules["com.microsoft.DynamicQuantizeMatMul"] = dynamic_matmul;
  rules["com.microsoft.MatMulIntegerToFloat"] = matmul_to_float;
  rules["com.microsoft.QAttention"] = integer_attention;
  rules["com.microsoft.QLinearAdd"] = linear("Add", 2);
  rules["com.microsoft.QLinearMul"] = linear("Mul", 2);
  rules["com.microsoft.QLinearSigmoid"] = linear("Sigmoid", 1);
  rules["com.microsoft.QLinearLeakyRelu"] = linear("LeakyRelu", 1);
  rules["com.microsoft.QLinearAveragePool"] = linear("AveragePool", 1);
  rules["com.microsoft.QLinearGlobalAveragePool"] = linear("GlobalAveragePool", 1);
  rules["com.microsoft.QLinearConcat"] = linear_concat;
}

}  // namespace mortar::fast_cpu
