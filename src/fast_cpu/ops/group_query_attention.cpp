// The runtime's attention for language models, with its rotary embedding and its cache.

#include <cmath>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/cache.hpp"
#include "fast_cpu/steps/elementwise.hpp"
#include "fast_cpu/steps/rotation.hpp"

namespace mortar::fast_cpu {

// Its inputs have other places than those of the same names in attention.cpp.
namespace grouped {
namespace {

/// The node's inputs, and the operator's.
enum Input : std::uint8_t {
  query,
  key,
  value,
  past_key,
  past_value,
  last_positions,  ///< of each sequence
  total_length,
  cosines,
  sines,
  positions,
  bias,
  sinks,
  first_unknown_input,
};

/// In tokens.
struct Lengths {
  Index fresh = 0;
  Index past = 0;  ///< that the past has room for
  Index total = 0;
  bool is_borrowed = false;  ///< the past is another layer's present, and has the fresh tokens too

  bool is_prompt() const { return fresh == total; }
  Index capacity() const { return std::max(past, total); }
};

/// The runtime fills some flags that a node leaves out with -1.
bool is_on(const Import& import, std::string_view flag) { return import.get<Index>(flag, 0) == 1; }

void require_shape(const char* role, const Tensor& tensor, const Dims& dims) {
  if (tensor.dims == dims) return;
  throw ShapeError("expected " + std::string(role) + " of " + to_string(dims) + ", got " +
                   to_string(tensor.dims));
}

class GroupQueryAttention final : public Operator {
 public:
  explicit GroupQueryAttention(const Import& import)
      : heads_(import.get<Index>("num_heads", 0)),
        cached_heads_(import.get<Index>("kv_num_heads", 0)),
        scoring_{import.get("scale", 0.0F), import.get("softcap", 0.0F),
                 std::max(import.get("local_window_size", unknown), unknown)},
        interleaves_(is_on(import, "rotary_interleaved")),
        is_smooth_(is_on(import, "smooth_softmax")) {
    constexpr Index most_heads = 1 << 20;
    Import::require(
        Range{1, most_heads}.contains(heads_) && cached_heads_ > 0 && heads_ % cached_heads_ == 0,
        "its heads do not form groups");
    Import::require(scoring_.window != 0, "its window is empty");
  }

  Need needs(Index input) const override {
    return input == total_length ? Need::contents : Need::elements;
  }
  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    auto [queries, keys, values] = by_head(planner, inputs);
    const Dims dims = queries.dims;
    const Lengths lengths = measure(planner, inputs, dims[1], keys.dims);
    const Tensor biases =
        inputs[bias].exists() ? spread_bias(inputs[bias], dims, lengths) : Tensor();
    const Extents extents = find_extents(planner, inputs[last_positions], lengths,
                                         biases.exists() ? biases.dims[3] : lengths.capacity());
    if (inputs[cosines].exists()) {
      const Rotation rotation{inputs[cosines], inputs[sines],
                              positions_of(inputs[positions], extents, dims, lengths),
                              interleaves_};
      queries = rotate(planner, queries, rotation);
      if (!lengths.is_borrowed) keys = rotate(planner, keys, rotation);
    }
    const auto present = [&](const Tensor& past, const Tensor& fresh) {
      return lengths.is_borrowed
                 ? planner.dense(past)
                 : append_to_cache(planner, past, fresh, extents, lengths.capacity());
    };
    keys = present(inputs[past_key], keys);
    values = present(inputs[past_value], values);

    CachedAttention attention{queries, keys, values, extents, biases, inputs[sinks], scoring_};
    if (scoring_.scale == 0) attention.scoring.scale = 1 / std::sqrt(static_cast<float>(dims[3]));
    if (inputs[sinks].exists()) {
      require_shape("sinks", inputs[sinks], {heads_});
    } else if (is_smooth_) {
      attention.sinks = broadcast_to(planner.known_number(0), {heads_});
    }
    const Tensor result = attend_to_cache(planner, attention);
    keys.is_exclusive = values.is_exclusive = false;
    return {planner.reshaped(result, {dims[0], dims[1], dims[2] * dims[3]}), keys, values};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    constexpr double usual_keys = 128;
    const bool is_packed = inputs[key].count == 1;
    const Guess result{
        inputs[query].count * heads_ / (heads_ + (is_packed ? 2 * cached_heads_ : 0)),
        inputs[query].is_open};
    // The runtime also computes the half of the scores that it hides.
    const double operations = 4 * result.count * usual_keys;
    return {result, operations * (costs::runtime_product + 0.3),
            operations * costs::product + 6 * costs::step};
  }

 private:
  std::array<Tensor, 3> by_head(Planner& planner, const Tensors& inputs) const {
    if (!inputs[key].exists()) {
      const Tensor all = split_heads(planner, inputs[query], heads_ + 2 * cached_heads_);
      return {sliced(all, 2, 0, heads_), sliced(all, 2, heads_, cached_heads_),
              sliced(all, 2, heads_ + cached_heads_, cached_heads_)};
    }
    const Tensor queries = split_heads(planner, inputs[query], heads_);
    const bool borrows =
        inputs[past_key].exists() && inputs[key].rank() == 3 && inputs[key].dims[1] == 0;
    const Dims dims{queries.dims[0], borrows ? 0 : queries.dims[1],
                    cached_heads_ * queries.dims[3]};
    require_shape("keys", inputs[key], dims);
    require_shape("values", inputs[value], dims);
    return {queries, split_heads(planner, inputs[key], cached_heads_),
            split_heads(planner, inputs[value], cached_heads_)};
  }

  static Lengths measure(Planner& planner, const Tensors& inputs, Index tokens, const Dims& keys) {
    if (inputs[total_length].count() != 1 || inputs[last_positions].count() != keys[0]) {
      throw ShapeError("expected one total_sequence_length and " + std::to_string(keys[0]) +
                       " seqlens_k, got " + to_string(inputs[total_length].dims) + " and " +
                       to_string(inputs[last_positions].dims));
    }
    Lengths lengths{.fresh = tokens,
                    .total = planner.integers(inputs[total_length])[0],
                    .is_borrowed = keys[1] == 0};
    if (lengths.fresh == 0 || lengths.total < lengths.fresh) {
      throw ShapeError("a total_sequence_length of " + std::to_string(lengths.total) +
                       " does not fit " + std::to_string(lengths.fresh) + " new tokens");
    }
    if (inputs[past_key].exists()) {
      lengths.past = inputs[past_key].rank() == 4 ? inputs[past_key].dims[2] : 0;
      const Dims dims{keys[0], keys[2], lengths.past, keys[3]};
      require_shape("past keys", inputs[past_key], dims);
      require_shape("past values", inputs[past_value], dims);
    }
    const bool has_room = lengths.total <= lengths.past;
    const bool starts_afresh = lengths.is_prompt() && !lengths.is_borrowed;
    if (!starts_afresh && !has_room && lengths.total != lengths.past + keys[1]) {
      throw ShapeError("a total_sequence_length of " + std::to_string(lengths.total) +
                       " is neither within the past of " + std::to_string(lengths.past) +
                       " nor that and " + std::to_string(keys[1]) + " new tokens");
    }
    return lengths;
  }

  /// A prompt starts at zero and may end in padding. Later tokens are the last of their sequence.
  static Extents find_extents(Planner& planner, const Tensor& last, Lengths lengths, Index room) {
    const Range allowed =
        lengths.is_prompt()
            ? Range{0, std::min(room, lengths.capacity())}
            : Range{lengths.fresh - 1,
                    std::min({room, lengths.capacity(), lengths.past + lengths.fresh})};
    const auto end_of = [=](Index position) {
      if (allowed.contains(position)) return position + 1;
      throw ShapeError("seqlens_k holds " + std::to_string(position) + ", but with " +
                       std::to_string(lengths.fresh) + " new tokens, a past of " +
                       std::to_string(lengths.past) + " and a total of " +
                       std::to_string(lengths.total) + " it must be from " +
                       std::to_string(allowed.begin) + " to " + std::to_string(allowed.end - 1));
    };
    const Tensor ends = map_elements<Index, std::int32_t>(
        planner, Type::int64, {planner.reshaped(last, {last.count()})}, end_of);
    return {map_elements<Index, Index>(
                planner, Type::int64, {ends},
                [=](Index end) { return lengths.is_prompt() ? 0 : end - lengths.fresh; }),
            ends};
  }

  static Tensor positions_of(const Tensor& given, const Extents& extents, const Dims& queries,
                             const Lengths& lengths) {
    if (!given.exists()) return with_axis_added(extents.starts, 1);
    if (given.rank() != 2 || given.dims[0] != queries[0] || given.dims[1] < queries[1]) {
      require_shape("position_ids", given, {queries[0], queries[1]});
    }
    // For a prompt, the runtime counts on from the very first.
    if (lengths.is_prompt())
      return sliced(sliced(given, 0, 0, std::min<Index>(queries[0], 1)), 1, 0, 1);
    return sliced(given, 1, 0, queries[1]);
  }

  static Tensor spread_bias(const Tensor& given, const Dims& queries, const Lengths& lengths) {
    const auto size_or_one = [&](Index axis, Index size) {
      return given.rank() == 4 && given.dims[axis] == 1 ? 1 : size;
    };
    const Index keys = std::max(given.rank() == 4 ? given.dims[3] : 0, lengths.total);
    require_shape("a bias", given,
                  {size_or_one(0, queries[0]), size_or_one(1, queries[2]), queries[1], keys});
    return broadcast_to(given, {queries[0], queries[2], queries[1], keys});
  }

  Index heads_;
  Index cached_heads_;
  Scoring scoring_;
  bool interleaves_;
  bool is_smooth_;
};

Values group_query_attention(Import& import) {
  for (Index at = first_unknown_input; at < std::ssize(import.node().inputs); ++at) {
    Import::require(!import.has_input(at), "it scales, normalises or pads its heads");
  }
  Import::require(import.is_set("causal", true), "it is not causal");
  Import::require(!import.is_set("sliding_window_cache"), "its cache drops old tokens");
  Import::require(!import.is_set("qk_output"), "it gives its scores");
  Import::require(import.has_input(key) == import.has_input(value) &&
                      import.has_input(past_key) == import.has_input(past_value),
                  "it has keys without values, or values without keys");
  const bool rotates = is_on(import, "do_rotary");
  const auto floats = [&](Input at) { return import.optional(at, {Type::float32}); };
  const auto cache = [&](Input at) { return import.optional(at, {Type::float32, Type::float16}); };
  const Values inputs{import.floats(query),
                      floats(key),
                      floats(value),
                      cache(past_key),
                      cache(past_value),
                      import.input(last_positions, {Type::int32}),
                      import.input(total_length, {Type::int32}),
                      rotates ? import.table(cosines) : unknown,
                      rotates ? import.table(sines) : unknown,
                      rotates ? import.optional(positions, {Type::int64}) : unknown,
                      floats(bias),
                      floats(sinks)};
  const auto type_after = [&](Input past) {
    return inputs[past] == unknown ? Type::float32 : import.type_of(inputs[past]);
  };
  return import.emit(std::make_shared<GroupQueryAttention>(import), inputs,
                     {Type::float32, type_after(past_key), type_after(past_value)});
}

}  // namespace
}  // namespace grouped

void add_group_query_attention_rules(Rules& rules) {
  rules["com.microsoft.GroupQueryAttention"] = grouped::group_query_attention;
}

}  // namespace mortar::fast_cpu
