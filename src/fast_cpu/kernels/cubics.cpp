#include "fast_cpu/kernels/cubics.hpp"

#include <array>
#include <cmath>
#include <numbers>

namespace mortar::fast_cpu {

namespace {

using Four = std::array<double, 4>;

/// The coefficients of the cubic through four points of the curve, by Newton's differences.
Four interpolate(double (*curve)(double), const Four& points) {
  Four terms;
  for (int at = 0; at < 4; ++at) terms[at] = curve(points[at]);
  for (int order = 1; order < 4; ++order) {
    for (int at = 3; at >= order; --at) {
      terms[at] = (terms[at] - terms[at - 1]) / (points[at] - points[at - order]);
    }
  }
  for (int order = 2; order >= 0; --order) {
    for (int at = order; at < 3; ++at) terms[at] -= points[order] * terms[at + 1];
  }
  return terms;
}

/// For a curve that starts at zero and has died away by the last piece, which is left zero.
Cubics fit(double (*curve)(double)) {
  Cubics cubics{};
  for (int piece = 0; piece + 1 < Cubics::pieces; ++piece) {
    // Chebyshev's points. The first piece passes through zero, which keeps small values precise.
    Four points = piece == 0 ? Four{0, 0.12, 0.33, 0.48} : Four{-0.462, -0.191, 0.191, 0.462};
    for (double& point : points) point = (piece + point) / Cubics::pieces_per_unit;
    const Four terms = interpolate(curve, points);
    for (int power = 0; power < 4; ++power) {
      cubics.coefficients[power][piece] = static_cast<float>(terms[power]);
    }
  }
  return cubics;
}

}  // namespace

const Cubics gelu_deficit =
    fit([](double x) { return x * std::erfc(x / std::numbers::sqrt2) / 2; });

}  // namespace mortar::fast_cpu
