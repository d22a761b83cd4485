#pragma once

#include <memory>

#include "fast_cpu/steps/geometry.hpp"
#include "fast_cpu/steps/weights.hpp"

namespace mortar::fast_cpu {

/// A product's times for one operation and for fetching one weight, in the unit of `costs`.
struct Rates {
  double runtime = costs::runtime_product;
  double own = costs::product;
  double runtime_fetch = costs::weight_fetch;
  double own_fetch = costs::weight_fetch;
  Precision precision = Precision::exact;
};

/// A way to multiply by a layer's weights other than as packed floats.
class Method {
 public:
  virtual ~Method() = default;

  virtual Rates rates() const = 0;
  /// As Operator::pack(). The layer's own scales and bias go into the finishing, not the weights.
  virtual void pack(WeightStore& store, const Weights& weights, Index taps) = 0;
  /// `x` is dense, with its channels last. Without a geometry, each pixel is multiplied by itself.
  /// `others` are the node's inputs after the first.
  virtual Tensor multiply(Planner& planner, const Tensor& x, const Geometry* geometry,
                          std::span<const Tensor> others) const = 0;
};

/// For bytes times weights that are Constant::quantised. The other inputs are the bytes' zero point
/// and their scale. Without a scale, the result is the sums as int32.
std::shared_ptr<Method> integer_method();

/// The inputs of a MatMulNBits node, whose sizes have been checked.
struct BlockSource {
  Index bits = 0;
  Index block = 0;
  std::shared_ptr<const Constant> integers;
  std::shared_ptr<const Constant> scales;
  std::shared_ptr<const Constant> zero_points;  ///< packed as the integers are, floats, or null
  bool quantises_input = false;
};

/// For floats times weights that are quantised in blocks.
std::shared_ptr<Method> block_method(BlockSource source);
/// For floats times a matrix that is Constant::quantised, which stays in bytes.
std::shared_ptr<Method> expanding_method();

/// For a float layer at a lower precision. Null if the layer does not suit that, or would not gain
/// on its `float_rate`.
std::shared_ptr<Method> reduced_method(const Allowance& allowance, const Weights& weights,
                                       double float_rate);

}  // namespace mortar::fast_cpu
