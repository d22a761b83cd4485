#pragma once

namespace mortar::fast_cpu {

/// A curve as a cubic in each of 32 pieces, which is as many floats as AVX-512 looks up in one
/// instruction. Piece `i` lies around `i / pieces_per_unit`.
struct Cubics {
  static constexpr int pieces = 32;
  static constexpr float pieces_per_unit = 5.5F;
  alignas(64) float coefficients[4][pieces];
};

/// max(x, 0) - gelu(x) as a function of |x|, within 1e-6.
extern const Cubics gelu_deficit;

}  // namespace mortar::fast_cpu
