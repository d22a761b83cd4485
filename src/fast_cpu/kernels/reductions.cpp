// Softmax, normalisation and sums, along a row or a column.

#include <numeric>

#include "fast_cpu/kernels/functions.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

/// The values from `at` on, with `filler` in the lanes past `size`.
HWY_INLINE Vector load_tail(const float* values, Index at, Index size, Vector filler) {
  return hn::IfThenElse(hn::FirstN(floats, size - at), load(values + at, size - at), filler);
}

HWY_INLINE float row_sum(const float* values, Index size) {
  Vector even = zero();
  Vector odd = zero();
  Index at = 0;
  for (; at + 2 * lanes <= size; at += 2 * lanes) {
    even = hn::Add(even, load(values + at));
    odd = hn::Add(odd, load(values + at + lanes));
  }
  for (; at < size; at += lanes) even = hn::Add(even, load(values + at, lanes_at(at, size)));
  return sum_of(hn::Add(even, odd));
}

HWY_INLINE Vector row_maximum(const float* values, Index size) {
  Vector even = splat(values[0]);
  Vector odd = even;
  Index at = 0;
  for (; at + 2 * lanes <= size; at += 2 * lanes) {
    even = hn::Max(even, load(values + at));
    odd = hn::Max(odd, load(values + at + lanes));
  }
  for (; at < size; at += lanes) {
    even = hn::Max(even, load_tail(values, at, std::min(size, at + lanes), even));
  }
  return hn::MaxOfLanes(floats, hn::Max(even, odd));
}

/// e^x for x up to zero, and zero in place of a denormal, which some processors are slow with.
HWY_INLINE Vector exp_or_zero(Vector x) {
  const Vector power = hn::Mul(x, splat(log2_e));
#if HWY_TARGET == HWY_AVX3
  const __mmask16 kept = _mm512_cmp_ps_mask(power.raw, splat(-125).raw, _CMP_NLT_UQ);
  const Vector fraction{_mm512_maskz_reduce_ps(kept, power.raw, _MM_FROUND_TO_NEAREST_INT)};
  return {
      _mm512_maskz_scalef_ps(kept, exp2_of_fraction(fraction).raw, hn::Sub(power, fraction).raw)};
#else
  return exp2_in_range(at_least(power, splat(-127)));
#endif
}

/// Stores the exponential of each value's distance below the largest, and returns their sum.
template <bool keeps_denormals>
HWY_INLINE float exponentiate_row(const float* input, float* output, Index columns) {
  const Vector maximum = row_maximum(input, columns);
  Vector sum = zero();
  for_each_vector(columns, [&](Index at, Index count) MORTAR_LAMBDA {
    const Vector below = hn::Sub(load(input + at, count), maximum);
    Vector value = keeps_denormals ? exp(below) : exp_or_zero(below);
    if (count < lanes) value = hn::IfThenElseZero(hn::FirstN(floats, count), value);
    sum = hn::Add(sum, value);
    store(value, output + at, count);
  });
  return sum_of(sum);
}

template <int vectors, bool squares>
HWY_INLINE void column_sums_of(Source input, const float* centres, float divisor, float* output,
                               Index rows, Index count) {
  // Summing in batches keeps the rounding error small over a large image.
  constexpr Index batch = 128;
  const auto part = [&](const float* row, int v) MORTAR_LAMBDA {
    return load(row + v * lanes, v + 1 < vectors ? lanes : count);
  };
  Vector totals[vectors];
  MORTAR_UNROLL
  for (Vector& total : totals) total = zero();
  for (Index first = 0; first < rows; first += batch) {
    Vector sums[vectors];
    MORTAR_UNROLL
    for (Vector& sum : sums) sum = zero();
    for (Index row = first; row < std::min(first + batch, rows); ++row) {
      MORTAR_UNROLL
      for (int v = 0; v < vectors; ++v) {
        Vector value = part(input.row(row), v);
        if (squares) value = hn::Sub(value, part(centres, v));
        sums[v] = squares ? hn::MulAdd(value, value, sums[v]) : hn::Add(sums[v], value);
      }
    }
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) totals[v] = hn::Add(totals[v], sums[v]);
  }
  MORTAR_UNROLL
  for (int v = 0; v < vectors; ++v) {
    store(hn::Div(totals[v], splat(divisor)), output + v * lanes, v + 1 < vectors ? lanes : count);
  }
}

template <int vectors>
void column_sums_up_to(Source input, const float* centres, float divisor, float* output, Index rows,
                       Index columns) {
  if constexpr (vectors > 1) {
    if (columns <= (vectors - 1) * lanes) {
      return column_sums_up_to<vectors - 1>(input, centres, divisor, output, rows, columns);
    }
  }
  const Index count = columns - (vectors - 1) * lanes;
  if (centres != nullptr)
    return column_sums_of<vectors, true>(input, centres, divisor, output, rows, count);
  column_sums_of<vectors, false>(input, centres, divisor, output, rows, count);
}

HWY_INLINE float squares_around(const float* values, Vector centre, Index size) {
  Vector even = zero();
  Vector odd = zero();
  Index at = 0;
  for (; at + 2 * lanes <= size; at += 2 * lanes) {
    const Vector first = hn::Sub(load(values + at), centre);
    const Vector second = hn::Sub(load(values + at + lanes), centre);
    even = hn::MulAdd(first, first, even);
    odd = hn::MulAdd(second, second, odd);
  }
  for (; at < size; at += lanes) {
    const Vector rest = hn::Sub(load_tail(values, at, std::min(size, at + lanes), centre), centre);
    even = hn::MulAdd(rest, rest, even);
  }
  return sum_of(hn::Add(even, odd));
}

/// Sums a long row in pieces, which keeps the rounding error small.
template <typename Sum>
HWY_INLINE float in_pieces(Index size, const Sum& sum) {
  constexpr Index piece = 256 * lanes;
  double total = 0;
  for (Index at = 0; at < size; at += piece) total += sum(at, std::min(piece, size - at));
  return static_cast<float>(total);
}

HWY_INLINE float long_row_sum(const float* values, Index size) {
  // Adding up a vector's lanes takes longer than a few numbers do.
  if (size <= 4) return std::accumulate(values, values + size, 0.0F);
  return in_pieces(
      size, [&](Index at, Index count) MORTAR_LAMBDA { return row_sum(values + at, count); });
}

}  // namespace

void softmax(Source input, Target output, Index rows, Index columns, bool zeroes_nan) {
  for (Index row = 0; row < rows; ++row) {
    float* results = output.row(row);
    const float sum = exponentiate_row<true>(input.row(row), results, columns);
    const Vector factor = splat(1 / sum);
    for_each_vector(columns, [&](Index at, Index count) MORTAR_LAMBDA {
      store(hn::Mul(load(results + at, count), factor), results + at, count);
    });
    if (zeroes_nan && std::isnan(sum)) std::fill_n(results, columns, 0.0F);
  }
}

void exponentiate(Target values, float* sums, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row)
    sums[row] = exponentiate_row<false>(values.row(row), values.row(row), columns);
}

void normalise(const NormalisedRows& shared, Index rows, Index columns) {
  const NormalisedRows job = shared;
  for (Index row = 0; row < rows; ++row) {
    const float* input = job.input + row * columns;
    float* output = job.output + row * columns;
    const Vector mean = splat(job.centres ? long_row_sum(input, columns) / columns : 0);
    const float squares = in_pieces(columns, [&](Index at, Index count) MORTAR_LAMBDA {
      return squares_around(input + at, mean, count);
    });
    const Vector factor = splat(1 / std::sqrt(squares / columns + job.epsilon));
    for_each_vector(columns, [&](Index at, Index count) MORTAR_LAMBDA {
      Vector value = hn::Mul(hn::Sub(load(input + at, count), mean), factor);
      if (job.scale != nullptr) value = hn::Mul(value, load(job.scale + at, count));
      if (job.shift != nullptr) value = hn::Add(value, load(job.shift + at, count));
      store(value, output + at, count);
    });
  }
}

void row_sums(const float* input, float divisor, float* output, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row)
    output[row] = long_row_sum(input + row * columns, columns) / divisor;
}

void column_sums(Source input, const float* centres, float divisor, float* output, Index rows,
                 Index columns) {
  constexpr int vectors = 6;
  for (Index at = 0; at < columns; at += vectors * lanes) {
    column_sums_up_to<vectors>({input.data + at, input.pitch},
                               centres != nullptr ? centres + at : nullptr, divisor, output + at,
                               rows, std::min(vectors * lanes, columns - at));
  }
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
