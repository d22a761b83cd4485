#pragma once

#include <array>
#include <functional>

#include "fast_cpu/plan/planner.hpp"
#include "fast_cpu/steps/loops.hpp"

namespace mortar::fast_cpu {

/// A matrix of results, and the same of each operand.
struct Block {
  struct Side {
    std::byte* bytes = nullptr;
    Index pitch = 0;       ///< in elements
    bool repeats = false;  ///< it has a single element for each row

    template <typename Element>
    Element* row(Index index) const {
      return reinterpret_cast<Element*>(bytes) + index * pitch;
    }
    Target floats() const { return {row<float>(0), pitch}; }
    Operand operand() const { return {{row<float>(0), pitch}, repeats}; }
  };

  std::array<Side, most_inputs> inputs;
  Side output;
  Index rows = 0;
  Index columns = 0;
};

using BlockKernel = std::function<void(const Block&)>;

/// Broadcasts the operands to one shape, and has `kernel` fill a result of that shape, which keeps
/// their layout.
Tensor map_blocks(Planner& planner, Type result, Tensors operands, BlockKernel kernel);

/// The same, one element at a time, for work that is too rare to have a vector kernel.
template <typename Result, typename... Operands, typename Calculate>
Tensor map_elements(Planner& planner, Type result, Tensors operands, Calculate calculate) {
  const auto fill = [=]<std::size_t... at>(const Block& block, std::index_sequence<at...>) {
    for (Index row = 0; row < block.rows; ++row) {
      const std::tuple from{block.inputs[at].template row<Operands>(row)...};
      const std::array steps{Index{block.inputs[at].repeats ? 0 : 1}...};
      auto* to = block.output.row<Result>(row);
      for (Index x = 0, count = block.columns; x < count; ++x) {
        to[x] = calculate(std::get<at>(from)[x * steps[at]]...);
      }
    }
  };
  return map_blocks(planner, result, std::move(operands), [=](const Block& block) {
    fill(block, std::index_sequence_for<Operands...>());
  });
}

/// Of a float tensor. If it can, the step that makes the tensor takes this on.
Tensor activate(Planner& planner, const Tensor& input, const Epilogue& epilogue);

/// Of two float tensors. If it can, a step that makes one of them takes this on.
Tensor combine(Planner& planner, Arithmetic arithmetic, const Tensor& left, const Tensor& right);

/// `scale * x + shift` for arithmetic between x and one number, if that rounds no worse.
std::optional<Epilogue> as_epilogue(Arithmetic arithmetic, float number, bool number_first);

}  // namespace mortar::fast_cpu
