#pragma once

#include <cstdint>

namespace mortar::fast_cpu {

using Index = std::int64_t;

/// In place of a position or a size.
constexpr Index unknown = -1;

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index unit) { return divide_up(value, unit) * unit; }

/// The integers from `begin` up to, but without, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(Index value) const { return value >= begin && value < end; }
};

enum class Function : std::uint8_t {
  identity,
  clamp,         ///< to [alpha, beta]
  hard_swish,    ///< x * clamp(alpha * x + beta, 0, 1)
  hard_sigmoid,  ///< clamp(alpha * x + beta, 0, 1)
  leaky_relu,    ///< alpha * x below zero
  sigmoid,
  silu,  ///< x * sigmoid(alpha * x)
  gelu,
  gelu_tanh,
  tanh,
  erf,
  exp,
  sqrt,
  abs,
  square,
  cube,
  reciprocal,
  log,
  sin,
  cos,
  floor,
  ceil,
  round,  ///< halves to even
};

/// `scale * function(x) + shift`, which a kernel applies to its results before they leave the
/// cache.
struct Epilogue {
  Function function = Function::identity;
  float alpha = 0;
  float beta = 0;
  float scale = 1;
  float shift = 0;

  constexpr bool is_linear() const { return function == Function::identity; }
  constexpr bool rescales() const { return scale != 1 || shift != 0; }
  constexpr bool does_nothing() const { return is_linear() && !rescales(); }
};

/// Makes `first` do `second` as well, if one epilogue can hold both.
bool append(Epilogue& first, const Epilogue& second);

enum class Arithmetic : std::uint8_t { add, subtract, multiply, divide, minimum, maximum, prelu };

/// Of the products in a float32 model.
enum class Precision : std::uint8_t { exact, bf16, int8 };

struct DotKernels;

/// How a node may trade exactness for speed.
struct Allowance {
  Precision precision = Precision::exact;
  const DotKernels* dots = nullptr;
  bool if_faster = true;
};

}  // namespace mortar::fast_cpu
