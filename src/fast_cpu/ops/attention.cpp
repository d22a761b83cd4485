// Attention as a single operator, in ONNX's form and in those of the runtime's transformer
// optimiser. Each is planned as the products and the softmax that it stands for.

#include <cmath>
#include <limits>

#include "fast_cpu/ops/arithmetic.hpp"
#include "fast_cpu/ops/matmul.hpp"
#include "fast_cpu/ops/softmax.hpp"
#include "fast_cpu/ops/where.hpp"
#include "fast_cpu/steps/copy.hpp"
#include "fast_cpu/steps/elementwise.hpp"
#include "fast_cpu/steps/halves.hpp"
#include "fast_cpu/steps/reduction.hpp"
#include "fast_cpu/steps/rotation.hpp"

namespace mortar::fast_cpu {

namespace {

/// If the keys are left out, the first input holds all three side by side.
enum Input : std::uint8_t { query, key, value, keys_shown, score_bias, input_bias, past_key };

/// Its results are the attended values, and the keys and values with their past.
class Attention final : public Operator {
 public:
  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Tensor queries = operand(planner, inputs, query);
    const Tensor keys = with_past(planner, inputs, key);
    const Tensor values = with_past(planner, inputs, value);
    const Index query_heads = queries.dims[1];
    Tensor scores = multiply_matrices(
        planner, queries, transposed(shared(planner, keys, query_heads), {0, 1, 3, 2}), precision);
    const Dims dims = scores.dims;
    const float factor = scale != 0 ? scale : 1 / std::sqrt(static_cast<float>(queries.dims[3]));
    scores = activate(planner, scores, {.scale = cap > 0 ? factor / cap : factor});
    if (cap > 0) scores = activate(planner, scores, {.function = Function::tanh, .scale = cap});
    const auto [bias, mask] = addends(planner, inputs, dims);
    for (const Tensor& addend : {bias, mask}) {
      if (addend.exists()) scores = combine(planner, Arithmetic::add, scores, addend);
    }
    if (scores.dims != dims) throw ShapeError("its mask does not fit scores of " + to_string(dims));
    const Tensor weights = Softmax({{-1}}).plan(planner, {scores})[0];
    Tensor result =
        multiply_matrices(planner, weights, shared(planner, values, query_heads), precision);
    if (is_standard && inputs[score_bias].exists()) {
      result = select(planner, shows_a_key(planner, bias), result, planner.known_number(0));
    }
    if (inputs[query].rank() != 4) {
      result = planner.reshaped(transposed(result, {0, 2, 1, 3}),
                                {dims[0], dims[2], dims[1] * result.dims[3]});
    }
    return {result, keys, values};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    constexpr double usual_keys = 128;
    const Guess result{inputs[0].count / (widths.empty() ? 1 : 3), inputs[0].is_open};
    const double operations = 4 * result.count * usual_keys;
    return {result,
            operations * (costs::runtime_product + 0.3),
            operations * (costs::product + 0.2) + costs::step,
            false,
            operations / 2,
            precision};
  }

  void allow(const Allowance& allowance) override { precision = for_computed_sides(allowance); }

  Precision precision = Precision::exact;
  Index heads = 0;
  Index key_heads = 0;
  Dims widths;       ///< of the three, if they are side by side
  float scale = 0;   ///< zero for the usual one
  float masked = 0;  ///< what a mask adds to the scores that it hides
  float cap = 0;     ///< of the scores, unless it is zero
  bool is_causal = false;
  bool is_standard = false;  ///< ONNX's own, in which a query that sees no key gives zeros

 private:
  static Tensor with_bias(Planner& planner, const Tensors& inputs, Index which) {
    const Tensor& x = inputs[which];
    const Tensor& bias = inputs[input_bias];
    // Keys and values that are split by head already have theirs.
    if (!bias.exists() || x.rank() != 3) return x;
    const Index first = which * inputs[query].dims.back();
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

  /// As [batch, head, token, element].
  Tensor operand(Planner& planner, const Tensors& inputs, Input which) const {
    Tensor x = inputs[query];
    if (inputs[key].exists()) {
      x = with_bias(planner, inputs, which);
      if (x.rank() == 4) return x;
    } else if (x.rank() == 3) {
      x = sliced(x, 2, std::reduce(widths.begin(), widths.begin() + which), widths[which]);
    }
    return transposed(split_heads(planner, x, which == query ? heads : key_heads), {0, 2, 1, 3});
  }

  Tensor with_past(Planner& planner, const Tensors& inputs, Input which) const {
    Tensor x = operand(planner, inputs, which);
    if (const Tensor& past = inputs[past_key + which - key]; past.exists()) {
      if (past.rank() != 4 || past.dims != Dims{x.dims[0], x.dims[1], past.dims[2], x.dims[3]}) {
        throw ShapeError("cannot append " + to_string(x.dims) + " to a past of " +
                         to_string(past.dims));
      }
      x = concatenate(planner, {past, in_precision(planner, x, past.type)}, 2);
    }
    x.is_exclusive = false;
    return x;
  }

  /// The bias of the scores and the mask of the keys, either of which may be missing.
  std::array<Tensor, 2> addends(Planner& planner, const Tensors& inputs, const Dims& scores) const {
    Tensor bias = inputs[score_bias].exists() ? as_addend(planner, inputs[score_bias]) : Tensor();
    bias.is_exclusive = false;
    const Tensor& shown = inputs[keys_shown];
    // The runtime takes a single flag for each sequence as a stand-in for no mask.
    const bool is_stand_in = !widths.empty() && shown.rank() == 2 && shown.dims[1] == 1;
    Tensor mask;
    if (shown.exists() && !is_stand_in) mask = as_addend(planner, key_mask(planner, shown, scores));
    const Index past = inputs[past_key].exists() ? inputs[past_key].dims[2] : 0;
    if (is_causal && past + 1 < scores[3] && (is_standard || scores[2] > 1)) {
      Tensor& hidden = is_standard ? bias : mask;
      hidden = select(planner, earlier_keys(planner, scores, past),
                      hidden.exists() ? hidden : planner.known_number(0),
                      planner.known_number(std::numeric_limits<float>::lowest()));
      hidden.is_exclusive = false;
    }
    return {bias, mask};
  }

  static Tensor earlier_keys(Planner& planner, const Dims& scores, Index past) {
    const Tensors positions{with_axis_added(planner.known_integers(identity_order(scores[2])), 1),
                            planner.known_integers(identity_order(scores[3]))};
    return map_elements<bool, Index, Index>(
        planner, Type::boolean, positions,
        [=](Index own, Index other) { return other <= past + own; });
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

void refuse_inputs(const Import& import, std::initializer_list<Index> positions, const char* why) {
  for (const Index position : positions) Import::require(!import.has_input(position), why);
}

/// The past keys are the node's input at `past`, if it has any, and the past values the next.
Values emit_with_past(Import& import, const Attention& op, Values inputs, Index past) {
  Import::require(import.has_input(past) == import.has_input(past + 1),
                  "it has keys without values, or values without keys");
  std::vector results{Type::float32};
  for (const Index position : {past, past + 1}) {
    inputs.push_back(import.optional(position, {Type::float32, Type::float16}));
    results.push_back(inputs.back() == unknown ? Type::float32 : import.type_of(inputs.back()));
  }
  return import.emit(std::make_shared<Attention>(op), std::move(inputs), results);
}

Attention with_runtime_attributes(const Import& import) {
  Attention op;
  op.heads = op.key_heads = import.get<Index>("num_heads", 0);
  op.scale = import.get("scale", 0.0F);
  op.masked = import.get("mask_filter_value", -10000.0F);
  op.is_causal = import.is_set("unidirectional");
  return op;
}

Values projecting_attention(Import& import) {
  refuse_inputs(import, {4, 6}, "it keeps its past keys and values in one tensor");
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
  const Values inputs{all,
                      unknown,
                      unknown,
                      import.optional(3, {Type::int32}),
                      import.optional(5, {Type::float32}),
                      unknown};
  return {emit_with_past(import, op, inputs, std::ssize(import.node().inputs))[0]};
}

Values multi_head_attention(Import& import) {
  refuse_inputs(import, {8, 9}, "it has a cache of a fixed length");
  Import::require(import.has_input(1) && import.has_input(2),
                  "its queries, keys and values are packed");
  return emit_with_past(
      import, with_runtime_attributes(import),
      {import.floats(0), import.floats(1), import.floats(2), import.optional(4, {Type::int32}),
       import.optional(5, {Type::float32}), import.optional(3, {Type::float32})},
      6);
}

Values standard_attention(Import& import) {
  refuse_inputs(import, {6}, "it has a cache of a fixed length");
  Import::require(import.get("left_window_size", unknown) == unknown &&
                      import.get("right_window_size", unknown) == unknown,
                  "it has a window");
  Import::require(import.get("scale", 1.0F) != 0, "its scale is zero");
  Attention op;
  op.heads = import.get<Index>("q_num_heads", 0);
  op.key_heads = import.get("kv_num_heads", op.heads);
  op.scale = import.get("scale", 0.0F);
  op.cap = import.get("softcap", 0.0F);
  op.masked = std::numeric_limits<float>::lowest();
  op.is_causal = import.is_set("is_causal");
  op.is_standard = true;
  return emit_with_past(import, op,
                        {import.floats(0), import.floats(1), import.floats(2), unknown,
                         import.optional(3, {Type::float32, Type::boolean}), unknown},
                        4);
}

}  // namespace

void add_attention_rules(Rules& rules) {
  rules["Attention"] = standard_attention;
  rules["com.microsoft.Attention"] = projecting_attention;
  rules["com.microsoft.MultiHeadAttention"] = multi_head_attention;
}

}  // namespace mortar::fast_cpu
