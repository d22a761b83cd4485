#pragma once

#include "fast_cpu/kernels/cubics.hpp"
#include "fast_cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

constexpr float log2_e = 1.44269504F;

/// Coefficients run from the constant term up.
template <typename... Higher>
HWY_INLINE Vector polynomial(Vector x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

/// 2^x for x in [-0.5, 0.5], within 2e-7 relative.
HWY_INLINE Vector exp2_of_fraction(Vector x) {
  return polynomial(x, 1.0F, 0.693146978F, 0.24022242F, 0.0555073376F, 0.00967151798F,
                    0.00132647423F);
}

#if HWY_TARGET == HWY_AVX3
HWY_INLINE Vector exp2(Vector x) {
  constexpr __mmask16 all = 0xFFFF;
  const Vector fraction{_mm512_maskz_reduce_ps(all, x.raw, _MM_FROUND_TO_NEAREST_INT)};
  return {_mm512_maskz_scalef_ps(all, exp2_of_fraction(fraction).raw, hn::Sub(x, fraction).raw)};
}

HWY_INLINE Vector exp2_in_range(Vector x) { return exp2(x); }
#else
/// For x in [-127, 128]. The ends give zero and infinity.
HWY_INLINE Vector exp2_in_range(Vector x) {
  // This sum rounds x to an integer, and leaves it in the low bits with the exponent's bias.
  const Vector rounder = splat(12582912.0F + 127.0F);
  const Vector rounded = hn::Add(x, rounder);
  const hn::RebindToUnsigned<Floats> bits;
  const Vector power = hn::BitCast(floats, hn::ShiftLeft<23>(hn::BitCast(bits, rounded)));
  return hn::Mul(power, exp2_of_fraction(hn::Sub(x, hn::Sub(rounded, rounder))));
}

HWY_INLINE Vector exp2(Vector x) { return exp2_in_range(clamp(x, splat(-127), splat(128))); }
#endif

/// Right from the smallest denormal to the largest float, both of which exp2() may miss.
HWY_INLINE Vector exp(Vector x) {
  const Vector power = hn::Mul(x, splat(log2_e));
  if constexpr (HWY_TARGET == HWY_AVX3) return exp2(power);
  const auto is_large = hn::Gt(power, splat(64));
  const auto is_small = hn::Lt(power, splat(-64));
  const auto either = [&](float large, float small, float otherwise) MORTAR_LAMBDA {
    return hn::IfThenElse(is_large, splat(large),
                          hn::IfThenElse(is_small, splat(small), splat(otherwise)));
  };
  return hn::Mul(exp2(hn::Sub(power, either(32, -32, 0))), either(0x1p32F, 0x1p-32F, 1));
}

/// Where `is_usual` fails for a lane, the standard library gives that lane's value.
template <typename Lanes>
HWY_INLINE Vector or_singly(Vector x, Lanes is_usual, Vector usual, float (*function)(float)) {
  if (HWY_LIKELY(hn::AllTrue(floats, is_usual))) return usual;
  float values[lanes];
  store(x, values);
  for (float& value : values) value = function(value);
  return hn::IfThenElse(is_usual, usual, load(values));
}

constexpr float largest_angle = 8192;

/// The sine of x plus so many half turns, which is zero or a half.
HWY_INLINE Vector sine(Vector x, float half_turns) {
  const Vector rounder = splat(12582912.0F);
  const Vector rounded = hn::Add(hn::MulAdd(x, splat(0.318309886F), splat(half_turns)), rounder);
  const Vector turns = hn::Sub(hn::Sub(rounded, rounder), splat(half_turns));
  // Pi in pieces, whose products with the turns are exact even without a fused multiply-add.
  Vector rest = hn::NegMulAdd(turns, splat(3.140625F), x);
  rest = hn::NegMulAdd(turns, splat(9.67502593994140625e-4F), rest);
  rest = hn::NegMulAdd(turns, splat(1.509957990978376432e-7F), rest);
  const Vector square = hn::Mul(rest, rest);
  const Vector series =
      polynomial(square, -1.66666567e-1F, 8.33302513e-3F, -1.98074187e-4F, 2.6019031e-6F);
  const hn::RebindToUnsigned<Floats> bits;
  const Vector sign = hn::BitCast(floats, hn::ShiftLeft<31>(hn::BitCast(bits, rounded)));
  return hn::Xor(hn::MulAdd(hn::Mul(rest, square), series, rest), sign);
}

/// Of a normal, positive number.
HWY_INLINE Vector logarithm(Vector x) {
  const hn::RebindToSigned<Floats> integers;
  // The fraction lies between the roots of a half and of two.
  const auto bits = hn::BitCast(integers, x);
  const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(integers, 0x3F3504F3)));
  const Vector fraction = hn::BitCast(floats, hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
  const Vector ratio = hn::Div(hn::Sub(fraction, splat(1)), hn::Add(fraction, splat(1)));
  const Vector series =
      polynomial(hn::Mul(ratio, ratio), 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
  return hn::MulAdd(hn::ConvertTo(floats, exponent), splat(0.693147181F), hn::Mul(ratio, series));
}

/// 1 + exp(-slope * x), the denominator of a sigmoid.
HWY_INLINE Vector logistic_divisor(Vector x, float slope) {
  return hn::Add(splat(1), exp2(hn::Mul(x, splat(-log2_e * slope))));
}

/// The normal distribution has nothing left beyond this, in float32.
constexpr float normal_limit = 6;

/// The chance that a standard normal value exceeds x in [0, normal_limit], within 2e-7.
HWY_INLINE Vector normal_tail(Vector x) {
  return exp2_in_range(polynomial(x, -1.0F, -1.15112185F, -0.459041512F, -0.0530276808F,
                                  0.00782352213F, -0.000689349729F, 2.38629476e-05F));
}

#if HWY_TARGET == HWY_AVX3
/// For x >= 0. The last piece goes on for ever.
HWY_INLINE Vector piecewise(const Cubics& cubics, Vector x) {
  x = hn::Min(splat(31 / Cubics::pieces_per_unit), x);
  // The sum leaves the piece's number in its low bits.
  const __m512i piece =
      _mm512_castps_si512(hn::MulAdd(x, splat(Cubics::pieces_per_unit), splat(12582912.0F)).raw);
  Vector value = zero();
  MORTAR_UNROLL
  for (int power = 3; power >= 0; --power) {
    const float* table = cubics.coefficients[power];
    const Vector term{_mm512_permutex2var_ps(load(table).raw, piece, load(table + lanes).raw)};
    value = power == 3 ? term : hn::MulAdd(value, x, term);
  }
  return value;
}
#endif

/// Near zero, an odd function's series keeps the relative precision that `value` loses.
HWY_INLINE Vector odd_near_zero(Vector x, Vector value, float first, float third, float fifth) {
  const Vector series = hn::Mul(x, polynomial(hn::Mul(x, x), first, third, fifth));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0.125F)), series, value);
}

template <Function function>
HWY_INLINE Vector evaluate(Vector x, [[maybe_unused]] float alpha, [[maybe_unused]] float beta) {
  if constexpr (function == Function::clamp) {
    return clamp(x, splat(alpha), splat(beta));
  } else if constexpr (function == Function::hard_sigmoid) {
    return clamp(hn::MulAdd(x, splat(alpha), splat(beta)), zero(), splat(1));
  } else if constexpr (function == Function::hard_swish) {
    return hn::Mul(x, evaluate<Function::hard_sigmoid>(x, alpha, beta));
  } else if constexpr (function == Function::leaky_relu) {
    return hn::IfThenElse(hn::Lt(x, zero()), hn::Mul(x, splat(alpha)), x);
  } else if constexpr (function == Function::sigmoid) {
    return hn::Div(splat(1), logistic_divisor(x, 1));
  } else if constexpr (function == Function::silu) {
    return hn::Div(x, logistic_divisor(x, alpha));
  } else if constexpr (function == Function::gelu) {
#if HWY_TARGET == HWY_AVX3
    return hn::Sub(hn::Max(zero(), x), piecewise(gelu_deficit, hn::Abs(x)));
#else
    const Vector distance = at_most(hn::Abs(x), splat(normal_limit));
    return hn::NegMulAdd(distance, normal_tail(distance), hn::Max(zero(), x));
#endif
  } else if constexpr (function == Function::gelu_tanh) {
    const Vector inner = hn::Mul(x, polynomial(hn::Mul(x, x), 1.0F, 0.044715F));
    return hn::Div(x, logistic_divisor(inner, 2 * 0.797884561F));
  } else if constexpr (function == Function::tanh) {
    const Vector value = hn::Sub(hn::Div(splat(2), logistic_divisor(x, 2)), splat(1));
    return odd_near_zero(x, value, 1.0F, -1.0F / 3, 2.0F / 15);
  } else if constexpr (function == Function::erf) {
    const Vector distance = at_most(hn::Mul(hn::Abs(x), splat(1.41421356F)), splat(normal_limit));
    const Vector value = hn::CopySign(hn::NegMulAdd(splat(2), normal_tail(distance), splat(1)), x);
    return odd_near_zero(x, value, 1.12837917F, -0.376126389F, 0.112837917F);
  } else if constexpr (function == Function::exp) {
    return exp(x);
  } else if constexpr (function == Function::sqrt) {
    return hn::Sqrt(x);
  } else if constexpr (function == Function::abs) {
    return hn::Abs(x);
  } else if constexpr (function == Function::square) {
    return hn::Mul(x, x);
  } else if constexpr (function == Function::cube) {
    return hn::Mul(hn::Mul(x, x), x);
  } else if constexpr (function == Function::reciprocal) {
    return hn::Div(splat(1), x);
  } else if constexpr (function == Function::log) {
    const auto is_usual = hn::And(hn::Ge(x, splat(std::numeric_limits<float>::min())),
                                  hn::Le(x, splat(std::numeric_limits<float>::max())));
    return or_singly(x, is_usual, logarithm(hn::IfThenElse(is_usual, x, splat(1))),
                     [](float value) { return std::log(value); });
  } else if constexpr (function == Function::sin) {
    return or_singly(x, hn::Lt(hn::Abs(x), splat(largest_angle)), sine(x, 0),
                     [](float value) { return std::sin(value); });
  } else if constexpr (function == Function::cos) {
    return or_singly(x, hn::Lt(hn::Abs(x), splat(largest_angle)), sine(x, 0.5F),
                     [](float value) { return std::cos(value); });
  } else if constexpr (function == Function::floor) {
    return hn::Floor(x);
  } else if constexpr (function == Function::ceil) {
    return hn::Ceil(x);
  } else if constexpr (function == Function::round) {
    // This sum has no bits left for a fraction, and rounds a half to even.
    const Vector whole = splat(0x1p23F);
    const Vector size = hn::Abs(x);
    return hn::IfThenElse(hn::Lt(size, whole),
                          hn::CopySign(hn::Sub(hn::Add(size, whole), whole), x), x);
  } else {
    return x;
  }
}

/// Whether the epilogue is short enough to repeat inside every kernel. The others follow in a call
/// to activate().
HWY_INLINE bool runs_in_registers(const Epilogue& epilogue) {
  return epilogue.function <= Function::hard_swish;
}

/// Applies an epilogue that runs in registers.
template <int count>
HWY_INLINE void finish(const Epilogue& epilogue, Vector (&values)[count]) {
  const float alpha = epilogue.alpha;
  const float beta = epilogue.beta;
  if (epilogue.function == Function::clamp) {
    MORTAR_UNROLL
    for (Vector& value : values) value = evaluate<Function::clamp>(value, alpha, beta);
  } else if (epilogue.function == Function::hard_swish) {
    MORTAR_UNROLL
    for (Vector& value : values) value = evaluate<Function::hard_swish>(value, alpha, beta);
  }
  if (epilogue.rescales()) {
    const Vector scale = splat(epilogue.scale);
    const Vector shift = splat(epilogue.shift);
    MORTAR_UNROLL
    for (Vector& value : values) value = hn::MulAdd(value, scale, shift);
  }
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
