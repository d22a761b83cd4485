#include "fast_cpu/steps/cache.hpp"

#include <cstring>

#include "fast_cpu/steps/geometry.hpp"
#include "fast_cpu/steps/products.hpp"

namespace mortar::fast_cpu {

namespace {

Tensor with_contiguous_rows(Planner& planner, const Tensor& tensor) {
  return tensor.strides.back() == 1 ? tensor : planner.dense(tensor);
}

/// Its inputs are the fresh tokens, the starts, and the past unless that is empty.
class Append final : public Step {
 public:
  Append(const Kernels& kernels, const Tensors& inputs, Index capacity, Type cache_type)
      : Step({inputs[0].dims[0], inputs[0].dims[2], capacity, inputs[0].dims[3]}, cache_type),
        kernels_(kernels),
        tokens_(inputs[0].dims[1]),
        strides_(inputs[0].strides),
        past_capacity_(inputs.size() > 2 ? inputs[2].dims[2] : 0) {
    number_work(rows, row_size);
    if (past_capacity_ == capacity) updated_input = 2;
  }

  void run(const Call& call) const override {
    const Index size = dims[3];
    const Index token_bytes = bytes_of(type, size);
    for (Index matrix = call.rows.begin; matrix < call.rows.end; ++matrix) {
      const Index member = matrix / dims[1];
      const Index start = call.inputs[1].data<Index>()[member];
      auto* cache = call.output.row<std::byte>(matrix);
      if (updated_input == unknown || call.inputs[2].bytes != call.output.bytes) {
        if (start > 0) {
          std::memcpy(cache, call.inputs[2].bytes + matrix * past_capacity_ * token_bytes,
                      start * token_bytes);
        }
        std::fill(cache + (start + tokens_) * token_bytes, cache + call.output.pitch, std::byte());
      }
      const Source fresh{
          call.inputs[0].data() + member * strides_[0] + matrix % dims[1] * strides_[2],
          strides_[1]};
      cache += start * token_bytes;
      if (type == Type::float32) {
        kernels_.copy(fresh, {reinterpret_cast<float*>(cache), size}, tokens_, size);
        continue;
      }
      for (Index token = 0; token < tokens_; ++token) {
        kernels_.narrow(fresh.row(token), cache + token * token_bytes, size);
      }
    }
  }

 private:
  const Kernels& kernels_;
  Index tokens_;
  Dims strides_;
  Index past_capacity_;
};

/// Works a head of queries at a time. Few queries read the cache where it lies, and many repay
/// packing it.
class Attend final : public Step {
 public:
  enum Input : std::uint8_t { queries, keys, values, starts, ends, bias };

  Attend(const Kernels& kernels, const CachedAttention& attention)
      : Step(attention.queries.dims),
        kernels_(kernels),
        scoring_(attention.scoring),
        query_strides_(attention.queries.strides),
        bias_strides_(attention.bias.strides),
        types_{attention.keys.type, attention.values.type},
        capacity_(attention.keys.dims[2]),
        group_(dims[2] / attention.keys.dims[1]),
        has_sinks_(attention.sinks.exists()),
        packs_(dims[1] > few_queries),
        pitch_(pitch_for(capacity_ + 1)),
        packed_floats_(packs_ ? round_up(capacity_, floats_per_line) *
                                    round_up(dims[3], floats_per_line)
                              : 0) {
    number_work(dims[0] * dims[2], capacity_ * std::max(dims[1], dims[3]));
    cost += 2.0 * rows * dims[1] * capacity_ * dims[3];
    scratch = 3 * packed_floats_ + std::min(dims[1], whole_tiles) * pitch_;
  }

  void run(const Call& call) const override {
    for (Index at = call.rows.begin; at < call.rows.end; ++at) {
      const Index member = at / dims[2];
      const Head head{member, at % dims[2], at / group_, call.inputs[starts].data<Index>()[member],
                      call.inputs[ends].data<Index>()[member]};
      if (packs_ && std::exchange(call.memo, head.matrix) != head.matrix) pack(call, head);
      for (Index first = 0; first < dims[1]; first += whole_tiles) {
        attend(call, head, {first, std::min(first + whole_tiles, dims[1])});
      }
    }
  }

 private:
  struct Head {
    Index member;
    Index number;
    Index matrix;  ///< of the cache
    Index start;
    Index end;
  };

  Range keys_seen(const Head& head, Index token) const {
    const Index end = std::min(head.start + token + 1, head.end);
    return {scoring_.window == unknown ? 0 : std::max<Index>(end - scoring_.window, 0), end};
  }

  CachedRows cached(const Call& call, Input input, const Head& head, Range wanted) const {
    const Type kind = types_[input - keys];
    const Index first = (head.matrix * capacity_ + wanted.begin) * dims[3];
    return {call.inputs[input].bytes + bytes_of(kind, first), dims[3], wanted.size(), dims[3],
            kind == Type::float16};
  }

  /// A run of one keeps depths from being paired, so that any range of them can be used.
  Panels panels_of(Input input, const Head& head) const {
    return input == keys ? kernels_.plan_panels(dims[3], 1, head.end)
                         : kernels_.plan_panels(head.end, 1, dims[3]);
  }

  float* packed(const Call& call, Input input) const {
    return call.scratch + (input - keys) * packed_floats_;
  }

  void pack(const Call& call, const Head& head) const {
    float* wide = call.scratch + 2 * packed_floats_;
    for (const Input input : {keys, values}) {
      const CachedRows all = cached(call, input, head, {0, head.end});
      if (all.are_halves) kernels_.widen(all.data, wide, all.count * all.size);
      kernels_.pack(
          panels_of(input, head), all.are_halves ? wide : static_cast<const float*>(all.data),
          input == keys ? 1 : all.size, input == keys ? all.size : 1, nullptr, packed(call, input));
    }
  }

  void attend(const Call& call, const Head& head, Range tokens) const {
    const Range seen{keys_seen(head, tokens.begin).begin, keys_seen(head, tokens.end - 1).end};
    const Target scores{call.scratch + 3 * packed_floats_, pitch_};
    const Target output{call.output.data() + (head.member * dims[1] + tokens.begin) * row_size +
                            head.number * dims[3],
                        row_size};
    score(call, head, tokens, seen, scores);
    float factors[whole_tiles];
    for (Index row = 0; row < tokens.size(); ++row) {
      factors[row] = 1 / exponentiate(call, head, tokens.begin + row, seen, scores.row(row));
    }
    weigh(call, head, {scores.data + seen.begin, pitch_}, tokens.size(), seen, output);
    kernels_.combine(Arithmetic::multiply, {{output.data, output.pitch}}, {{factors, 1}, true},
                     output, tokens.size(), dims[3]);
  }

  void score(const Call& call, const Head& head, Range tokens, Range seen, Target scores) const {
    const Source left{call.inputs[queries].data() + head.member * query_strides_[0] +
                          tokens.begin * query_strides_[1] + head.number * query_strides_[2],
                      query_strides_[1]};
    const Epilogue scale{.scale = scoring_.scale / (scoring_.cap > 0 ? scoring_.cap : 1)};
    if (packs_) {
      const Panels panels = panels_of(keys, head);
      return kernels_.multiply({.rows = tokens.size(),
                                .left = left,
                                .weights = packed(call, keys),
                                .panels = panels,
                                .columns = {seen.begin / panels.width * panels.width, seen.end},
                                .epilogue = scale,
                                .output = scores});
    }
    for (Index row = 0; row < tokens.size(); ++row) {
      float* line = scores.row(row) + seen.begin;
      kernels_.dot_rows(left.row(row), cached(call, keys, head, seen), line);
      kernels_.activate(scale, {line}, {line}, 1, seen.size());
    }
  }

  /// Leaves zeros for the keys that only other tokens see, and returns the sum.
  float exponentiate(const Call& call, const Head& head, Index token, Range seen,
                     float* scores) const {
    const Range own = keys_seen(head, token);
    float* line = scores + own.begin;
    if (scoring_.cap > 0) {
      kernels_.activate({.function = Function::tanh, .scale = scoring_.cap}, {line}, {line}, 1,
                        own.size());
    }
    if (!bias_strides_.empty()) {
      const float* addend = call.inputs[bias].data() + head.member * bias_strides_[0] +
                            head.number * bias_strides_[1] + token * bias_strides_[2] + own.begin;
      kernels_.combine(Arithmetic::add, {{line}}, {{addend}}, {line}, 1, own.size());
    }
    if (has_sinks_) scores[own.end] = call.inputs.back().data()[head.number];
    float sum = 0;
    kernels_.exponentiate({line}, &sum, 1, own.size() + (has_sinks_ ? 1 : 0));
    std::fill(scores + seen.begin, line, 0.0F);
    std::fill(scores + own.end, scores + seen.end, 0.0F);
    return sum;
  }

  void weigh(const Call& call, const Head& head, Source weights, Index count, Range seen,
             Target output) const {
    if (!packs_) {
      for (Index row = 0; row < count; ++row) {
        kernels_.weigh_rows(weights.row(row), cached(call, values, head, seen), output.row(row));
      }
      return;
    }
    const Panels all = panels_of(values, head);
    for (Index column = 0; column < all.columns; column += all.width) {
      const Panels whole = all.at(column);
      const Index width = whole.size / whole.depth;
      kernels_.multiply(
          {.rows = count,
           .left = weights,
           .weights = packed(call, values) + column * all.depth + seen.begin * width,
           .panels = {seen.size(), whole.columns, whole.width, false, seen.size() * width},
           .columns = {0, whole.columns},
           .output = {output.data + column, output.pitch}});
    }
  }

  const Kernels& kernels_;
  Scoring scoring_;
  Dims query_strides_;
  Dims bias_strides_;  ///< empty if there is none
  std::array<Type, 2> types_;
  Index capacity_;
  Index group_;     ///< heads of queries for each of the cache
  bool has_sinks_;  ///< as the last input
  bool packs_;
  Index pitch_;  ///< of the scores
  /// Room for a packed matrix. The scratch has the keys, the values, halves widened, and the
  /// scores.
  Index packed_floats_;
};

}  // namespace

Tensor append_to_cache(Planner& planner, const Tensor& past, const Tensor& fresh,
                       const Extents& extents, Index capacity) {
  Tensors inputs{with_contiguous_rows(planner, fresh), extents.starts};
  if (past.exists() && past.count() > 0) inputs.push_back(planner.dense(past));
  return planner.add<Append>(inputs, planner.kernels(), inputs, capacity,
                             past.exists() ? past.type : Type::float32);
}

Tensor attend_to_cache(Planner& planner, const CachedAttention& attention) {
  CachedAttention laid_out = attention;
  auto& [queries, keys, values, extents, bias, sinks, scoring] = laid_out;
  queries = with_contiguous_rows(planner, queries);
  Tensors inputs{queries, keys, values, extents.starts, extents.ends};
  if (bias.exists()) inputs.push_back(bias = with_contiguous_rows(planner, bias));
  if (sinks.exists()) inputs.push_back(planner.dense(sinks));
  return planner.add<Attend>(inputs, planner.kernels(), laid_out);
}

}  // namespace mortar::fast_cpu
