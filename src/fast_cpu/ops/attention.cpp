// Attention as a single operator, in ONNX's form and in those of the runtime's transformer
// optimiser. Each is planned as the products and the softmax that it stands for.

#include <cmath>
#include <limits>

#include "fast_cpu/ops/arithmetic.hpp"
#include "fast_cpu/ops/matmul.hpp"
#include "fast_cpu/ops/softmax.hpp"
#include "fast_cpu/ops/where.hpp"
#include "fast_cpu/steps/elementwise.hpp"
#include "fast_cpu/steps/reduction.hpp"

namespace mortar::fast_cpu {

namespace {

/// Its inputs are the queries, keys and values, a mask of keys, a bias for the scores, and one for
/// the first three. If the keys are left out, the first input holds all three side by side.
class Attention final : public Operator {
 public:
  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const auto operand = [&](Index which) {
      if (inputs[1].exists()) return by_head(planner, with_bias(planner, inputs, which));
      if (inputs[0].rank() != 3)
        throw ShapeError("expected 3 axes, got " + to_string(inputs[0].dims));
      const Index first = std::reduce(widths.begin(), widths.begin() + which);
      return by_head(planner, sliced(inputs[0], 2, first, widths[which]));
    };
    const Tensor queries = operand(0);
    const Index query_heads = queries.dims[1];
    Tensor scores = multiply_matrices(
        planner, queries, transposed(shared(planner, operand(1), query_heads), {0, 1, 3, 2}));
    const Dims dims = scores.dims;
    const float factor = scale != 0 ? scale : 1 / std::sqrt(static_cast<float>(queries.dims[3]));
    scores = activate(planner, scores, {.scale = factor});
    Tensor bias = inputs[4].exists() ? as_addend(planner, inputs[4]) : Tensor();
    bias.is_exclusive = false;
    if (bias.exists()) scores = combine(planner, Arithmetic::add, scores, bias);
    // The runtime takes a single flag for each sequence as a stand-in for no mask.
    const bool is_stand_in = !widths.empty() && inputs[3].rank() == 2 && inputs[3].dims[1] == 1;
    if (inputs[3].exists() && !is_stand_in) {
      scores = combine(planner, Arithmetic::add, scores,
                       as_addend(planner, key_mask(planner, inputs[3], dims)));
    }
    if (scores.dims != dims) throw ShapeError("its mask does not fit scores of " + to_string(dims));
    const Tensor weights = Softmax({{-1}}).plan(planner, {scores})[0];
    Tensor result = multiply_matrices(planner, weights, shared(planner, operand(2), query_heads));
    if (zeroes_hidden_rows && bias.exists()) {
      result = select(planner, shows_a_key(planner, bias), result, planner.known_number(0));
    }
    if (inputs[0].rank() == 4) return {result};
    return {planner.reshaped(transposed(result, {0, 2, 1, 3}),
                             {dims[0], dims[2], dims[1] * result.dims[3]})};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    constexpr double usual_keys = 128;
    const Guess result{inputs[0].count / (widths.empty() ? 1 : 3), inputs[0].is_open};
    const double operations = 4 * result.count * usual_keys;
    return {result, operations * (costs::runtime_product + 0.3),
            operations * (costs::product + 0.2) + costs::step};
  }

  Index heads = 0;
  Dims widths;       ///< of the three, if they are side by side
  float scale = 0;   ///< zero for the usual one
  float masked = 0;  ///< what a mask adds to the scores that it hides
  bool zeroes_hidden_rows = false;

 private:
  static Tensor with_bias(Planner& planner, const Tensors& inputs, Index which) {
    const Tensor& x = inputs[which];
    const Tensor& bias = inputs[5];
    // Keys and values that are split by head already have theirs.
    if (!bias.exists() || x.rank() != 3) return x;
    const Index first = which * inputs[0].dims.back();
    if (bias.rank() != 1 || first + x.dims[2] > bias.dims[0])
      throw ShapeError("its bias is too short");
    return combine(planner, Arithmetic::add, x, sliced(bias, 0, first, x.dims[2]));
  }

  /// Repeats each head for the queries that share it.
  static Tensor shared(Planner& planner, const Tensor& x, Index heads) {
    const Dims& dims = x.dims;
    if (dims[1] == heads || dims[1] == 0 || heads % dims[1] != 0) return x;
    const Tensor spread =
        broadcast_to(with_axis_added(x, 2), {dims[0], dims[1], heads / dims[1], dims[2], dims[3]});
    return planner.reshaped(spread, {dims[0], heads, dims[2], dims[3]});
  }

  Tensor by_head(Planner& planner, const Tensor& x) const {
    if (x.rank() == 4) return x;
    if (x.rank() != 3 || heads <= 0 || x.dims[2] % heads != 0) {
      throw ShapeError("cannot divide " + to_string(x.dims) + " into " + std::to_string(heads) +
                       " heads");
    }
    return transposed(planner.reshaped(x, {x.dims[0], x.dims[1], heads, x.dims[2] / heads}),
                      {0, 2, 1, 3});
  }

  Tensor as_addend(Planner& planner, const Tensor& mask) const {
    if (mask.type == Type::float32) return mask;
    const auto addend = [hidden = masked](auto shown) { return shown > 0 ? 0 : hidden; };
    if (mask.type == Type::int32)
      return map_elements<float, std::int32_t>(planner, Type::float32, {mask}, addend);
    return map_elements<float, std::uint8_t>(planner, Type::float32, {mask}, addend);
  }

  /// For each query, whether some key's bias is above the lowest float.
  static Tensor shows_a_key(Planner& planner, Tensor bias) {
    bias = with_rank(std::move(bias), 4);
    for (Index axis = 0; axis < 4; ++axis) {
      if (bias.strides[axis] == 0) bias.dims[axis] = std::min<Index>(bias.dims[axis], 1);
    }
    // The distance from the lowest float, up to one. A NaN stays, and counts as shown.
    constexpr float lowest = std::numeric_limits<float>::lowest();
    const Tensor shown =
        activate(planner, activate(planner, bias, {.shift = -lowest}), {Function::clamp, 0, 1});
    return map_elements<bool, float>(planner, Type::boolean, {reduce(planner, shown, {3}, false)},
                                     [](float count) { return count != 0; });
  }

  /// The runtime's forms: flags, or each sequence's end, which its start or offsets may follow.
  static Tensor key_mask(Planner& planner, const Tensor& mask, const Dims& scores) {
    const Index batch = scores[0];
    if (mask.rank() == 2) return with_axis_added(with_axis_added(mask, 1), 1);
    if (mask.rank() == 3) return with_axis_added(mask, 1);
    if (mask.dims != Dims{batch} && mask.dims != Dims{2 * batch} &&
        mask.dims != Dims{3 * batch + 2}) {
      throw ShapeError("a mask of shape " + to_string(mask.dims) + " does not fit scores of " +
                       to_string(scores));
    }
    const auto bound = [&](Index first) {
      return planner.reshaped(sliced(mask, 0, first, batch), {batch, 1, 1, 1});
    };
    const bool has_starts = mask.dims[0] == 2 * batch;
    const Tensors operands{planner.known_integers(identity_order(scores[3])), bound(0),
                           bound(has_starts ? batch : 0)};
    return map_elements<bool, Index, std::int32_t, std::int32_t>(
        planner, Type::boolean, operands, [=](Index key, Index end, Index start) {
          return key < end && (!has_starts || key >= start);
        });
  }
};

void refuse_cache(const Import& import, std::initializer_list<Index> positions,
                  const char* causal) {
  for (const Index position : positions) {
    Import::require(!import.has_input(position), "it has a key-value cache");
  }
  Import::require(!import.is_set(causal), "it is causal");
}

ValueId optional_input(Import& import, Index position, std::initializer_list<Type> types) {
  return import.has_input(position) ? import.input(position, types) : unknown;
}

Attention with_runtime_attributes(const Import& import) {
  Attention op;
  op.heads = import.get<Index>("num_heads", 0);
  op.scale = import.get("scale", 0.0F);
  op.masked = import.get("mask_filter_value", -10000.0F);
  return op;
}

Values projecting_attention(Import& import) {
  refuse_cache(import, {4, 6}, "unidirectional");
  Import::require(!import.is_set("do_rotary"), "it has rotary embeddings");
  const auto matrix = import.weights(1, "weights");
  Import::require(matrix->dims.size() == 2, "its weights are not a matrix");
  const Index outputs = matrix->dims[1];
  Attention op = with_runtime_attributes(import);
  op.widths = import.get("qkv_hidden_sizes", Dims(3, outputs / 3));
  Import::require(op.widths.size() == 3 && std::ranges::min(op.widths) > 0 &&
                      std::ranges::max(op.widths) < outputs &&
                      std::reduce(op.widths.begin(), op.widths.end()) == outputs,
                  "its sizes do not match its weights");
  Linear projection(matrix, true);
  projection.weights.bias = read_bias(import, 2, outputs);
  const ValueId all = import.emit(std::move(projection), {import.floats(0)});
  return {import.emit(op, {all, unknown, unknown, optional_input(import, 3, {Type::int32}),
                           optional_input(import, 5, {Type::float32}), unknown})};
}

Values multi_head_attention(Import& import) {
  refuse_cache(import, {6, 7, 8, 9}, "unidirectional");
  Import::require(import.has_input(1) && import.has_input(2),
                  "its queries, keys and values are packed");
  return {import.emit(
      with_runtime_attributes(import),
      {import.floats(0), import.floats(1), import.floats(2),
       optional_input(import, 4, {Type::int32}), optional_input(import, 5, {Type::float32}),
       optional_input(import, 3, {Type::float32})})};
}

Values standard_attention(Import& import) {
  refuse_cache(import, {4, 5, 6}, "is_causal");
  Attention op;
  op.heads = import.get<Index>("q_num_heads", 0);
  Import::require(import.get("kv_num_heads", op.heads) == op.heads,
                  "its queries share keys in groups");
  Import::require(import.get("scale", 1.0F) != 0, "its scale is zero");
  Import::require(import.get("softcap", 0.0F) == 0, "it caps its scores");
  op.scale = import.get("scale", 0.0F);
  op.masked = std::numeric_limits<float>::lowest();
  op.zeroes_hidden_rows = true;
  return {import.emit(op, {import.floats(0), import.floats(1), import.floats(2), unknown,
                           optional_input(import, 3, {Type::float32, Type::boolean}), unknown})};
}

}  // namespace

void add_attention_rules(Rules& rules) {
  rules["Attention"] = standard_attention;
  rules["com.microsoft.Attention"] = projecting_attention;
  rules["com.microsoft.MultiHeadAttention"] = multi_head_attention;
}

}  // namespace mortar::fast_cpu
