#include "fast_cpu/steps/halves.hpp"

#include "fast_cpu/steps/elementwise.hpp"

namespace mortar::fast_cpu {

namespace {

template <typename To, typename From, typename Convert>
Tensor convert_rows(Planner& planner, const Tensor& tensor, Type type, Convert convert) {
  return map_blocks(planner, type, {tensor}, [convert](const Block& block) {
    const Block::Side& input = block.inputs[0];
    for (Index row = 0; row < block.rows; ++row) {
      To* output = block.output.row<To>(row);
      convert(input.row<From>(row), output, input.repeats ? 1 : block.columns);
      if (input.repeats) std::fill_n(output + 1, block.columns - 1, *output);
    }
  });
}

}  // namespace

Tensor in_precision(Planner& planner, const Tensor& tensor, Type type) {
  if (tensor.type == type) return tensor;
  const Kernels& kernels = planner.kernels();
  return type == Type::float32
             ? convert_rows<float, std::uint16_t>(planner, tensor, type, kernels.widen)
             : convert_rows<std::uint16_t, float>(planner, tensor, type, kernels.narrow);
}

}  // namespace mortar::fast_cpu
