#pragma once

#include "fast_cpu/kernels/kernels.hpp"

namespace mortar::fast_cpu {

/// The right side of a product that is computed in each run, and multiplied in bfloat16.
class BfloatMatrix {
 public:
  BfloatMatrix(const Kernels& kernels, const Panels& shape);

  /// Whether a product of this size gains by it.
  static bool suits(Index rows, const Panels& shape);

  Index packed_floats() const;
  /// In floats, for packing and for multiplying so many rows.
  Index scratch(Index rows) const;

  /// One of the strides is 1.
  void pack(const float* matrix, Index depth_stride, Index column_stride, float* packed,
            float* scratch) const;
  /// Of a plain matrix, with no bias or gate.
  void multiply(const Product& product, float* scratch) const;

 private:
  const Kernels& kernels_;
  Index depth_;
  Index columns_;
  Index bytes_;  ///< of the depth, with its padding
};

}  // namespace mortar::fast_cpu
