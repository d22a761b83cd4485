#pragma once

// Packs float weights at a lower precision.

#include "fast_cpu/steps/strips.hpp"

namespace mortar::fast_cpu {

/// Rounds a matrix of up to one strip of columns to bfloat16. `scratch` has room for three strips.
void pack_bfloat_strip(const Kernels& kernels, const float* matrix, Index depth_stride,
                       Index column_stride, Index depth, Index columns, Index padded_bytes,
                       float* scratch, std::byte* strip);

std::shared_ptr<const Strips> pack_bfloats(WeightStore& store, const Weights& weights, Index taps);

/// For the rows of either side of a product. `longest_run` binds only kernels that sum in runs.
void find_int8_scales(const Kernels& kernels, Source input, float* scales, Index rows,
                      Index columns, float longest_run);

/// Bytes of weights that were rotated along their inputs, as the layer's input has to be.
struct RotatedStrips : Strips {
  std::vector<float> input_factors;  ///< for QuantisedKernels::rotate()
  std::vector<float> scales;         ///< by column, as are the sums
  std::vector<std::int32_t> sums;
};

std::shared_ptr<const RotatedStrips> pack_rotated(WeightStore& store, const Weights& weights,
                                                  Index taps);

}  // namespace mortar::fast_cpu
