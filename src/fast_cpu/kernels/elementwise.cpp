// Activations, arithmetic, and the reductions along a row or a column.

#include "fast_cpu/kernels/functions.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

template <Function function>
HWY_NOINLINE void activate_rows(const Epilogue& epilogue, Source input, Target output, Index rows,
                                Index columns) {
  const float alpha = epilogue.alpha;
  const float beta = epilogue.beta;
  const Vector scale = splat(epilogue.scale);
  // Adding a negative zero keeps the sign of every zero.
  const Vector shift = splat(epilogue.shift == 0 ? -0.0F : epilogue.shift);
  for (Index row = 0; row < rows; ++row) {
    const float* from = input.row(row);
    float* to = output.row(row);
    Index at = 0;
    for (; at + lanes <= columns; at += lanes) {
      store(hn::MulAdd(evaluate<function>(load(from + at), alpha, beta), scale, shift), to + at);
    }
    if (at < columns) {
      const Vector value = evaluate<function>(load(from + at, columns - at), alpha, beta);
      store(hn::MulAdd(value, scale, shift), to + at, columns - at);
    }
  }
}

template <Arithmetic arithmetic>
HWY_INLINE Vector calculate(Vector left, Vector right) {
  switch (arithmetic) {
    case Arithmetic::add: return hn::Add(left, right);
    case Arithmetic::subtract: return hn::Sub(left, right);
    case Arithmetic::multiply: return hn::Mul(left, right);
    case Arithmetic::divide: return hn::Div(left, right);
    case Arithmetic::minimum: return hn::IfThenElse(hn::IsNaN(left), left, at_most(right, left));
    case Arithmetic::maximum: return hn::IfThenElse(hn::IsNaN(left), left, at_least(right, left));
    case Arithmetic::prelu: return hn::IfThenElse(hn::Lt(left, zero()), hn::Mul(left, right), left);
  }
  return left;
}

template <Arithmetic arithmetic>
HWY_NOINLINE void combine_rows(Operand left, Operand right, Target output, Index rows,
                               Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const float* lefts = left.values.row(row);
    const float* rights = right.values.row(row);
    float* to = output.row(row);
    Index at = 0;
    for (; at + lanes <= columns; at += lanes) {
      const Vector a = left.repeats ? splat(*lefts) : load(lefts + at);
      const Vector b = right.repeats ? splat(*rights) : load(rights + at);
      store(calculate<arithmetic>(a, b), to + at);
    }
    if (const Index count = columns - at; count > 0) {
      const Vector a = left.repeats ? splat(*lefts) : load(lefts + at, count);
      const Vector b = right.repeats ? splat(*rights) : load(rights + at, count);
      store(calculate<arithmetic>(a, b), to + at, count);
    }
  }
}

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

HWY_INLINE Vector exp_below(Vector value, Vector maximum) {
  return exp2_in_range(at_least(hn::Mul(hn::Sub(value, maximum), splat(log2_e)), splat(-127)));
}

template <int vectors>
HWY_INLINE void column_means_of(Source input, float* output, Index rows, Index count) {
  // Summing in batches keeps the rounding error small over a large image.
  constexpr Index batch = 128;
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
        const float* from = input.row(row) + v * lanes;
        sums[v] = hn::Add(sums[v], v + 1 < vectors ? load(from) : load(from, count));
      }
    }
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) totals[v] = hn::Add(totals[v], sums[v]);
  }
  MORTAR_UNROLL
  for (int v = 0; v < vectors; ++v) {
    store(hn::Div(totals[v], splat(rows)), output + v * lanes, v + 1 < vectors ? lanes : count);
  }
}

template <int vectors>
void column_means_up_to(Source input, float* output, Index rows, Index columns) {
  if constexpr (vectors > 1) {
    if (columns <= (vectors - 1) * lanes) {
      return column_means_up_to<vectors - 1>(input, output, rows, columns);
    }
  }
  column_means_of<vectors>(input, output, rows, columns - (vectors - 1) * lanes);
}

}  // namespace

void activate(const Epilogue& epilogue, Source input, Target output, Index rows, Index columns) {
  using enum Function;
  // In the order of the enumeration.
  static constexpr decltype(&activate) kernels[] = {
      activate_rows<identity>,   activate_rows<Function::clamp>,
      activate_rows<hard_swish>, activate_rows<hard_sigmoid>,
      activate_rows<leaky_relu>, activate_rows<sigmoid>,
      activate_rows<silu>,       activate_rows<gelu>,
      activate_rows<gelu_tanh>,  activate_rows<tanh>,
      activate_rows<erf>,        activate_rows<exp>,
      activate_rows<sqrt>,       activate_rows<abs>,
      activate_rows<square>,     activate_rows<cube>};
  if (input.pitch == columns && output.pitch == columns) {
    columns *= rows;
    rows = 1;
  }
  kernels[static_cast<int>(epilogue.function)](epilogue, input, output, rows, columns);
}

void combine(Arithmetic arithmetic, Operand left, Operand right, Target output, Index rows,
             Index columns) {
  using enum Arithmetic;
  // In the order of the enumeration.
  static constexpr decltype(&combine_rows<add>) kernels[] = {
      combine_rows<add>,     combine_rows<subtract>, combine_rows<multiply>, combine_rows<divide>,
      combine_rows<minimum>, combine_rows<maximum>,  combine_rows<prelu>};
  kernels[static_cast<int>(arithmetic)](left, right, output, rows, columns);
}

void softmax(const float* input, float* output, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row, input += columns, output += columns) {
    const Vector maximum = row_maximum(input, columns);
    Vector sum = zero();
    Index at = 0;
    for (; at + lanes <= columns; at += lanes) {
      const Vector value = exp_below(load(input + at), maximum);
      sum = hn::Add(sum, value);
      store(value, output + at);
    }
    const Index rest = columns - at;
    Vector last = zero();
    if (rest > 0) {
      last =
          hn::IfThenElseZero(hn::FirstN(floats, rest), exp_below(load(input + at, rest), maximum));
    }
    const Vector factor = splat(1 / sum_of(hn::Add(sum, last)));
    if (rest > 0) store(hn::Mul(last, factor), output + at, rest);
    for (at = 0; at + lanes <= columns; at += lanes) {
      store(hn::Mul(load(output + at), factor), output + at);
    }
  }
}

void layer_norm(const float* input, const float* scale, const float* bias, float epsilon,
                float* output, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row, input += columns, output += columns) {
    const Vector mean = splat(row_sum(input, columns) / columns);
    Vector squares = zero();
    for (Index at = 0; at < columns; at += lanes) {
      const Vector value = load_tail(input, at, std::min(columns, at + lanes), mean);
      const Vector deviation = hn::Sub(value, mean);
      squares = hn::MulAdd(deviation, deviation, squares);
    }
    const Vector factor = splat(1 / std::sqrt(sum_of(squares) / columns + epsilon));
    for (Index at = 0; at < columns; at += lanes) {
      const Index count = lanes_at(at, columns);
      Vector value = hn::Mul(hn::Sub(load(input + at, count), mean), factor);
      if (scale != nullptr) {
        value = hn::MulAdd(value, load(scale + at, count), load(bias + at, count));
      }
      store(value, output + at, count);
    }
  }
}

void row_means(const float* input, float* output, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    output[row] = row_sum(input + row * columns, columns) / columns;
  }
}

void column_means(Source input, float* output, Index rows, Index columns) {
  constexpr int vectors = 6;
  for (Index at = 0; at < columns; at += vectors * lanes) {
    const Index count = std::min(vectors * lanes, columns - at);
    column_means_up_to<vectors>({input.data + at, input.pitch}, output + at, rows, count);
  }
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
