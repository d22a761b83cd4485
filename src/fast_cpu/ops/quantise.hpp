#pragma once

#include "fast_cpu/graph/importer.hpp"

namespace mortar::fast_cpu {

/// From bytes to floats. Its other inputs are the scales and the zero points.
class Dequantise final : public Operator {
 public:
  /// Without an axis, there must be a single scale.
  explicit Dequantise(std::optional<Index> along) : axis(along) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override;
  Estimate estimate(std::span<const Guess> inputs) const override;

  std::optional<Index> axis;
};

constexpr std::initializer_list<Type> byte_types{Type::uint8, Type::int8};

/// Where a node has a quantised tensor among its inputs. Any but the first may be `unknown`, or
/// left out by the node: the scale is then one, and the zero point zero.
struct QuantisedInput {
  Index integers = 0;
  Index scale = unknown;
  Index zero_point = unknown;
};

// These are for the rules of operators that work on quantised tensors.

/// The input at `position`, or a zero of the type.
ValueId zero_point_at(Import& import, Index position, Type type);
/// Floats that are a constant if all three inputs are. Otherwise an axis allows several scales.
ValueId dequantised(Import& import, QuantisedInput input, std::optional<Index> axis = {});
/// The same, but the node is declined unless they are constants.
ValueId dequantised_weights(Import& import, QuantisedInput input, Index axis);
/// With the single scale at `position`, and the zero point after it.
ValueId quantised(Import& import, ValueId x, Index position, Type otherwise);
/// What DynamicQuantizeLinear gives.
Values dynamically_quantised(Import& import, ValueId x);

}  // namespace mortar::fast_cpu
