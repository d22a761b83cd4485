#pragma once

// What comes before and after the sums of kernels/dots.hpp.

#include <optional>

#include "fast_cpu/kernels/dots.hpp"
#include "fast_cpu/types.hpp"

namespace mortar::fast_cpu {

/// A byte stands for `scale * (byte - zero_point)`.
struct Quantisation {
  float scale = 1;
  int zero_point = 0;
  bool is_signed = false;

  /// Flipping these bits of a signed byte adds 128 to it.
  constexpr std::uint8_t flip() const { return is_signed ? 0x80 : 0; }
  constexpr int unsigned_zero_point() const { return zero_point + flip(); }
  /// In steps from the zero point.
  constexpr float lowest() const { return static_cast<float>(-unsigned_zero_point()); }
  constexpr float highest() const { return static_cast<float>(255 - unsigned_zero_point()); }
};

struct Interval {
  float lowest = 0;
  float highest = 0;
};

/// What is applied to each of a tile's columns.
struct alignas(64) ColumnTerms {
  std::int32_t offsets[tile_columns];
  float scales[tile_columns];
  float bias[tile_columns];
};

/// Turns a tile of sums into results. Its members are applied in their order.
struct Finishing {
  Index rows = 0;
  Index columns = 0;
  void* sums = nullptr;  ///< is overwritten
  Type sum_type = Type::int32;
  /// Optional: the products of these are taken from integer sums.
  const std::int32_t* row_totals = nullptr;
  const std::int32_t* zero_points = nullptr;
  const float* row_scales = nullptr;  ///< optional
  const ColumnTerms* terms = nullptr;
  /// With a `step`, values are clamped to `steps`, rounded, and multiplied by it.
  float step = 0;
  Interval steps;
  Strided<const std::byte> residual;
  std::optional<Quantisation> residual_bytes;
  bool residual_first = false;
  Epilogue epilogue;
  Type output_type = Type::float32;  ///< int32 takes the sums and their offsets alone
  Quantisation output_bytes;
  Strided<std::byte> output;
};

struct QuantisedKernels {
  /// As ONNX does, halves to even. NaN becomes the lowest byte, as in the runtime.
  void (*quantise)(const float* input, std::uint8_t* output, Index count, Quantisation how);
  void (*dequantise)(const std::uint8_t* input, float* output, Index count, Quantisation how);
  /// The smallest interval that holds zero and every value but NaN.
  Interval (*find_interval)(const float* input, Index count);
  /// One row of `depth` floats, and zeros up to the end of its last block. Each block's largest
  /// size becomes 127, and one that is not finite gets a scale that is not.
  void (*quantise_blocks)(const float* input, Index depth, Index block, int zero_point,
                          BlockRows output);

  /// Multiplies each column by its factor, and then groups of columns by a Hadamard matrix, which
  /// spreads an outlier over its group. Rotating both sides of a product leaves it the same.
  void (*rotate)(Source input, const float* factors, Target output, Index rows, Index columns);
  /// For each row, as quantise_blocks() has for a block.
  void (*find_scales)(Source input, float* scales, Index rows, Index columns);
  /// With a zero point of 128, and those scales or larger ones.
  void (*quantise_rows)(Source input, Strided<std::uint8_t> output, const float* scales, Index rows,
                        Index columns);

  void (*copy_bytes)(Strided<const std::uint8_t> input, Strided<std::uint8_t> output, Index rows,
                     Index columns, std::uint8_t flip);
  void (*total_rows)(Strided<const std::uint8_t> input, std::int32_t* totals, Index rows,
                     Index columns);
  void (*finish)(const Finishing& job);

  /// Writes the floats that some strips stand for, as [depth][tile_columns].
  void (*expand)(const BlockStrips& weights, Index strips, float* output);
  /// Multiplies one row or four by them, without storing them.
  void (*sum_expanded)(Source left, Index rows, const BlockStrips& weights, Index strips,
                       float* sums);
};

}  // namespace mortar::fast_cpu
