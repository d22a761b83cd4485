#include "fast_cpu/ops/where.hpp"

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/elementwise.hpp"
#include "fast_cpu/steps/products.hpp"

namespace mortar::fast_cpu {

namespace {

/// Masks attention's scores in the step that makes them.
std::optional<Tensor> fill_scores(Planner& planner, const Tensor& mask, bool wanted,
                                  const Tensor& fill, const Tensor& scores) {
  Products* step = Products::making(planner, scores);
  const auto number = planner.number(fill);
  if (step == nullptr || !number ||
      broadcast(broadcast(mask.dims, fill.dims), scores.dims) != scores.dims) {
    return std::nullopt;
  }
  return planner.extend(
      scores, step->absorb_fill(planner, broadcast_to(mask, scores.dims), wanted, *number));
}

}  // namespace

Tensor select(Planner& planner, const Tensor& condition, const Tensor& chosen,
              const Tensor& otherwise) {
  const Tensors operands{condition, chosen, otherwise};
  if (chosen.type != Type::float32) {
    return with_width(chosen.type, [&]<typename Element>(Element) {
      return map_elements<Element, std::uint8_t, Element, Element>(
          planner, chosen.type, operands, [](std::uint8_t holds, Element first, Element second) {
            return holds != 0 ? first : second;
          });
    });
  }
  if (auto made = fill_scores(planner, condition, true, chosen, otherwise)) return *made;
  if (auto made = fill_scores(planner, condition, false, otherwise, chosen)) return *made;
  return map_blocks(planner, Type::float32, operands,
                    [&kernels = planner.kernels()](const Block& block) {
                      const Block::Side& mask = block.inputs[0];
                      kernels.select({{mask.row<std::uint8_t>(0), mask.pitch}, mask.repeats},
                                     block.inputs[1].operand(), block.inputs[2].operand(),
                                     block.output.floats(), block.rows, block.columns);
                    });
}

Tensors Where::plan(Planner& planner, const Tensors& inputs) const {
  return {select(planner, inputs[0], inputs[1], inputs[2])};
}

Estimate Where::estimate(std::span<const Guess> inputs) const {
  return in_passes(largest(inputs), 3, 1);
}

void add_where_rules(Rules& rules) {
  rules["Where"] = [](Import& import) -> Values {
    const auto operand = [&](Index position) {
      return import.in_precision(import.input(position), Type::float32);
    };
    const ValueId chosen = operand(1);
    return {import.emit(Where(), {import.input(0, {Type::boolean}), chosen, operand(2)},
                        import.type_of(chosen))};
  };
}

}  // namespace mortar::fast_cpu
