#pragma once

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/convolution.hpp"
#include "fast_cpu/steps/method.hpp"

namespace mortar::fast_cpu {

/// An operator that multiplies by constant weights and adds a bias, so that a scale or a shift for
/// each of its outputs can be folded in.
class Weighted : public Operator {
 public:
  /// The result has at least `least_rank` axes, and the outputs are along `output_axis` of those.
  Weighted(Weights given, Index rank, Index axis)
      : weights(std::move(given)), least_rank(rank), output_axis(axis) {
    weights.bias.resize(weights.outputs);
  }

  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }

  void pack(WeightStore& store) final {
    if (method != nullptr) {
      method->pack(store, weights, weights.constant->count() / weights.outputs / weights.inputs);
    } else {
      packed_ = packed_in(store);
    }
    weights.constant = nullptr;
    weights.scales = {};
  }

  Weights weights;
  Index least_rank;
  Index output_axis;
  std::shared_ptr<Method> method;  ///< null for float32

 protected:
  virtual std::shared_ptr<const PackedWeights> packed_in(WeightStore& store) const = 0;
  Layer layer(const Planner& planner) const { return {planner.kernels(), weights, *packed_}; }

  /// How much longer a product takes for the lanes that it leaves empty and for its short runs.
  static double narrowness(Index run, Index columns) {
    return (1 + 2.0 / run) * round_up(columns, floats_per_line / 2) / columns;
  }

  /// For `positions` that each use all the weights. With few, both sides wait for memory.
  Estimate estimate_product(Guess positions, const Rates& rates) const {
    constexpr double least_open_positions = 64;
    const double count = std::max(positions.count, positions.is_open ? least_open_positions : 1);
    const auto time = [&](double rate, double fetch) {
      return weights.constant->count() * std::max(2 * count * rate, fetch);
    };
    return {.result = {count * weights.outputs, positions.is_open},
            .runtime = time(rates.runtime, rates.runtime_fetch),
            .own = time(rates.own, rates.own_fetch) + costs::step,
            .multiply_adds = count * weights.constant->count(),
            .precision = rates.precision};
  }

 private:
  std::shared_ptr<const PackedWeights> packed_;
};

/// The constant at `position` as one value for each output, or zeros if there is none.
inline std::vector<float> read_bias(const Import& import, Index position, Index outputs) {
  if (!import.has_input(position)) return std::vector<float>(outputs);
  const auto bias = import.weights(position, "bias");
  Import::require(bias->dims == Dims{outputs}, "its bias does not match its weights");
  return bias->floats();
}

}  // namespace mortar::fast_cpu
