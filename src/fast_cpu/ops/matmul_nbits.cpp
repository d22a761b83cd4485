// The runtime's product with weights of 4 or 8 bits, which have a scale for each block.

#include <bit>

#include "fast_cpu/ops/matmul.hpp"

namespace mortar::fast_cpu {

namespace {

constexpr Index largest_side = Index{1} << 24;
/// The runtime keeps its input in float32 for larger blocks, whatever the node's accuracy level.
constexpr Index largest_quantised_block = 256;

std::shared_ptr<const Constant> sized(const Import& import, Index position, Type type,
                                      Index count) {
  auto constant = import.constant(position);
  Import::require(constant != nullptr, "its weights may change from run to run");
  Import::require(constant->type == type && constant->count() == count,
                  "its weights, scales or zero points do not have the sizes that it states");
  return constant;
}

Values matmul_nbits(Import& import) {
  const auto inputs = import.get<Index>("K", 0);
  const auto outputs = import.get<Index>("N", 0);
  BlockSource source{.bits = import.get<Index>("bits", 4),
                     .block = import.get<Index>("block_size", 0)};
  Import::require(source.bits == 4 || source.bits == 8, "its weights have neither 4 nor 8 bits");
  Import::require(std::min(inputs, outputs) > 0 && source.block >= 16 &&
                      std::max({inputs, outputs, source.block}) <= largest_side &&
                      std::has_single_bit(static_cast<std::uint64_t>(source.block)),
                  "its sizes are out of range");
  Import::require(!import.has_input(4), "it reorders its blocks");
  Import::require(!import.is_set("weight_prepacked"), "its weights are packed for a GPU");

  const Index blocks = divide_up(inputs, source.block);
  source.integers =
      sized(import, 1, Type::uint8, outputs * blocks * source.block * source.bits / 8);
  source.scales = sized(import, 2, Type::float32, outputs * blocks);
  const auto given = import.constant(3);
  const bool has_floats = given != nullptr && given->type == Type::float32;
  if (import.has_input(3)) {
    source.zero_points =
        has_floats ? sized(import, 3, Type::float32, outputs * blocks)
                   : sized(import, 3, Type::uint8, outputs * divide_up(blocks * source.bits, 8));
  }
  source.quantises_input = import.get<Index>("accuracy_level", 0) == 4 && !has_floats &&
                           source.block <= largest_quantised_block;

  // The method reads the weights, so the layer needs only their shape and a name.
  Constant matrix{Type::float32, {outputs, inputs}, {}, source.integers->name};
  for (const auto& list : {source.scales, source.zero_points}) {
    if (list != nullptr) matrix.name += '\0' + list->name;
  }
  Linear layer(std::make_shared<Constant>(std::move(matrix)), false);
  layer.weights.bias = read_bias(import, 5, outputs);
  layer.method = block_method(std::move(source));
  return {import.emit(std::move(layer), {import.floats(0)})};
}

}  // namespace

void add_matmul_nbits_rules(Rules& rules) { rules["com.microsoft.MatMulNBits"] = matmul_nbits; }

}  // namespace mortar::fast_cpu
