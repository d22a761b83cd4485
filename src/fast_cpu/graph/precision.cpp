#include "fast_cpu/graph/precision.hpp"

#include "fast_cpu/kernels/dispatch.hpp"
#include "fast_cpu/steps/halves.hpp"

namespace mortar::fast_cpu {

Tensors ChangeOfPrecision::plan(Planner& planner, const Tensors& inputs) const {
  return {in_precision(planner, inputs[0], target)};
}

std::shared_ptr<const Constant> widened(const std::shared_ptr<const Constant>& constant) {
  if (constant == nullptr || constant->type != Type::float16) return constant;
  const auto read = [constant] {
    const Index count = constant->count();
    const Buffer floats = Buffer::of_floats(count);
    // Every instruction set gives the same bits.
    if (count > 0) supported_kernels().front()->widen(constant->read().get(), floats.data(), count);
    return floats.bytes();
  };
  return std::make_shared<Constant>(Constant{Type::float32, constant->dims, read, constant->name});
}

}  // namespace mortar::fast_cpu
