#pragma once

#include <array>

#include "fast_cpu/kernels/functions.hpp"

namespace mortar::fast_cpu::MORTAR_ISA {

/// The coefficients of Winograd's F(outputs, taps). It interpolates at zero if the span is even,
/// then at some points and their negatives, then at infinity, and the planes are in that order.
template <int outputs, int taps>
struct Coefficients {
  static constexpr int span = outputs + taps - 1;
  static constexpr int zeros = span % 2 == 0 ? 1 : 0;
  static constexpr int pairs = (span - 1) / 2;

  /// Points on both sides of one lose several times less precision than the textbook's 1, 2 and 3.
  static constexpr double point(int pair) {
    constexpr double by_span[][3] = {{1}, {0.5, 1.5}, {0.625, 1.5}, {0.375, 1, 2}, {0.5, 1, 2}};
    return by_span[span - 4][pair];
  }

  /// The product of (x^2 - point^2) over the pairs but one, as a polynomial in x^2.
  static constexpr std::array<double, pairs + 1> vanishing(int except) {
    std::array<double, pairs + 1> terms{1};
    for (int pair = 0; pair < pairs; ++pair) {
      for (int at = pairs; at >= 0 && pair != except; --at) {
        terms[at] = (at > 0 ? terms[at - 1] : 0) - point(pair) * point(pair) * terms[at];
      }
    }
    return terms;
  }

  constexpr Coefficients() {
    for (int pair = 0; pair <= pairs; ++pair) {
      for (int at = 0; at <= pairs; ++at) input[pair][at] = static_cast<float>(vanishing(pair)[at]);
    }
    filter_at_zero = static_cast<float>(1 / vanishing(pairs)[0]);
    for (int pair = 0; pair < pairs; ++pair) {
      const double x = point(pair);
      double divisor = 2 * x * (zeros == 1 ? x : 1);
      for (int other = 0; other < pairs; ++other)
        divisor *= other == pair ? 1 : x * x - point(other) * point(other);
      double power = 1;
      for (int at = 0; at < span; ++at, power *= x) {
        powers[pair][at] = static_cast<float>(power);
        filter[pair][at] = static_cast<float>(power / divisor);
      }
    }
  }

  float input[pairs + 1][pairs + 1] = {};
  float powers[pairs][span] = {};
  float filter[pairs][span] = {};
  float filter_at_zero = 0;
};

}  // namespace mortar::fast_cpu::MORTAR_ISA

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

/// A point and its negative share the sums over the even and the odd terms.
template <int outputs, int taps>
struct Transforms {
  static constexpr Coefficients<outputs, taps> table{};
  static constexpr int span = table.span;
  static constexpr int zeros = table.zeros;
  static constexpr int pairs = table.pairs;

  static HWY_INLINE void input(const Vector (&in)[span], Vector (&out)[span]) {
    if (zeros == 1) out[0] = monic<pairs>(in, table.input[pairs]);
    MORTAR_UNROLL
    for (int pair = 0; pair < pairs; ++pair) {
      const Vector lower = monic<pairs - 1>(in + zeros, table.input[pair]);
      const Vector upper = monic<pairs - 1>(in + zeros + 1, table.input[pair]);
      out[zeros + 2 * pair] = plus(upper, table.powers[pair][1], lower);
      out[zeros + 2 * pair + 1] = plus(upper, -table.powers[pair][1], lower);
    }
    out[span - 1] = monic<pairs>(in + zeros, table.input[pairs]);
  }

  static HWY_INLINE void filter(const Vector (&in)[taps], Vector (&out)[span]) {
    if (zeros == 1) out[0] = hn::Mul(in[0], splat(table.filter_at_zero));
    MORTAR_UNROLL
    for (int pair = 0; pair < pairs; ++pair) {
      Vector sums[2];
      MORTAR_UNROLL
      for (int tap = 0; tap < taps; ++tap) {
        const float factor = table.filter[pair][tap];
        sums[tap % 2] =
            tap < 2 ? hn::Mul(in[tap], splat(factor)) : plus(sums[tap % 2], factor, in[tap]);
      }
      out[zeros + 2 * pair] = hn::Add(sums[0], sums[1]);
      // Without the point at zero, the negative point's divisor is negative too.
      out[zeros + 2 * pair + 1] =
          zeros == 1 ? hn::Sub(sums[0], sums[1]) : hn::Sub(sums[1], sums[0]);
    }
    out[span - 1] = in[taps - 1];
  }

  static HWY_INLINE void output(const Vector (&in)[span], Vector (&out)[outputs]) {
    MORTAR_UNROLL
    for (int at = 0; at < outputs; ++at) {
      const bool has_start = (at == 0 && zeros == 1) || at == outputs - 1;
      Vector sum = in[at == 0 ? 0 : span - 1];
      MORTAR_UNROLL
      for (int pair = 0; pair < pairs; ++pair) {
        const Vector positive = in[zeros + 2 * pair];
        const Vector negative = in[zeros + 2 * pair + 1];
        const Vector both = at % 2 == 0 ? hn::Add(positive, negative) : hn::Sub(positive, negative);
        const float factor = table.powers[pair][at];
        if (pair > 0 || has_start) {
          sum = plus(sum, factor, both);
        } else {
          sum = factor == 1 ? both : hn::Mul(both, splat(factor));
        }
      }
      out[at] = sum;
    }
  }

 private:
  static HWY_INLINE Vector plus(Vector sum, float factor, Vector value) {
    if (factor == 1) return hn::Add(sum, value);
    if (factor == -1) return hn::Sub(sum, value);
    return factor < 0 ? hn::NegMulAdd(splat(-factor), value, sum)
                      : hn::MulAdd(splat(factor), value, sum);
  }

  /// Every other value times the coefficients, of which that at `degree` is one.
  template <int degree>
  static HWY_INLINE Vector monic(const Vector* values, const float* coefficients) {
    Vector sum = values[2 * degree];
    MORTAR_UNROLL
    for (int at = degree - 1; at >= 0; --at) sum = plus(sum, coefficients[at], values[2 * at]);
    return sum;
  }
};

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
