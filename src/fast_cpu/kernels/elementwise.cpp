// Activations and arithmetic.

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

HWY_INLINE Vector load_operand(const Operand& operand, const float* row, Index at, Index count) {
  return operand.repeats ? splat(*row) : load(row + at, count);
}

HWY_INLINE hn::Mask<Floats> load_truths(const std::uint8_t* from, Index count) {
  const hn::RebindToSigned<Floats> integers;
  std::uint8_t padded[lanes] = {};
  if (count < lanes) {
    std::copy_n(from, count, padded);
    from = padded;
  }
  const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, Floats>(), from);
  return hn::RebindMask(floats, hn::Gt(hn::PromoteTo(integers, bytes), hn::Zero(integers)));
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
      activate_rows<square>,     activate_rows<cube>,
      activate_rows<reciprocal>, activate_rows<log>,
      activate_rows<sin>,        activate_rows<cos>,
      activate_rows<floor>,      activate_rows<ceil>,
      activate_rows<round>};
  static_assert(std::size(kernels) == static_cast<int>(round) + 1);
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

void select(Mask mask, Operand chosen, Operand otherwise, Target output, Index rows,
            Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const std::uint8_t* truths = mask.values.row(row);
    for (Index at = 0; at < columns; at += lanes) {
      const Index count = lanes_at(at, columns);
      const auto holds =
          mask.repeats ? hn::Gt(splat(*truths), zero()) : load_truths(truths + at, count);
      store(hn::IfThenElse(holds, load_operand(chosen, chosen.values.row(row), at, count),
                           load_operand(otherwise, otherwise.values.row(row), at, count)),
            output.row(row) + at, count);
    }
  }
}

void standardise(Operand values, Operand centre, Operand factor, Operand shift, Target output,
                 Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](Index at, Index count) MORTAR_LAMBDA {
      const auto part = [&](const Operand& operand) MORTAR_LAMBDA {
        return load_operand(operand, operand.values.row(row), at, count);
      };
      store(hn::MulAdd(hn::Sub(part(values), part(centre)), part(factor), part(shift)),
            output.row(row) + at, count);
    });
  }
}

void mix(const float* const* lines, const float* weights, Index count, float* output, Index size) {
  for_each_vector(size, [&](Index at, Index used) MORTAR_LAMBDA {
    Vector sum = hn::Mul(load(lines[0] + at, used), splat(weights[0]));
    for (Index line = 1; line < count; ++line) {
      sum = hn::Add(sum, hn::Mul(load(lines[line] + at, used), splat(weights[line])));
    }
    store(sum, output + at, used);
  });
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
