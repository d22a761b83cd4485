#include "fast_cpu/ops/conv.hpp"

#include "fast_cpu/ops/windows.hpp"

namespace mortar::fast_cpu {

std::shared_ptr<const PackedWeights> Conv::packed_in(WeightStore& store) const {
  if (is_depthwise()) return store.pack_depthwise(weights, windows.taps());
  return store.pack_matrices(weights, windows.taps(), joined_taps());
}

Index Conv::joined_taps() const {
  if (weights.groups > 1) return 1;
  if (windows.axes == 1)
    return weights.inputs < 16 && windows.down.dilation == 1 ? windows.down.size : 1;
  // A window that is one row high may be turned into a sequence's.
  const bool joins =
      weights.inputs < 32 && windows.across.dilation == 1 && !windows.down.is_pointwise();
  return joins ? windows.across.size : 1;
}

Tensors Conv::plan(Planner& planner, const Tensors& inputs) const {
  const Image image(planner, inputs[0], windows, weights.inputs * weights.groups);
  if (method == nullptr) return {image.restore(convolve(planner, image))};
  const Geometry geometry(image, false);
  return {image.restore(method->multiply(
      planner, image.stored, is_pointwise() ? nullptr : &geometry, std::span(inputs).subspan(1)))};
}

Tensor Conv::convolve(Planner& planner, const Image& image) const {
  const Layer own = layer(planner);
  if (is_depthwise()) return convolve_depthwise(planner, own, image);
  const Geometry geometry(image, false);
  const Tensor& x = image.stored;
  if (is_pointwise()) return multiply_by_weights(planner, own, x);
  // Winograd's filters exist only during a run, so they cannot serve a known input.
  if (!planner.is_known(x) && x.count() > 0) {
    if (auto result = convolve_tiles(planner, own, x, geometry)) return *result;
    if (auto result = convolve_sequence_tiles(planner, own, x, geometry)) return *result;
  }
  return planner.add<DirectConvolution>({x}, own, geometry);
}

Rates Conv::float_rates(bool suits_winograd) const {
  const Index columns = weights.outputs / weights.groups;
  Rates rates{.own = costs::product * narrowness(weights.inputs * joined_taps(), columns)};
  // The runtime is as fast on images, but only in whole blocks of channels. For sequences and
  // narrow groups it copies out every window.
  const bool wastes_more =
      columns % floats_per_line != 0 && weights.inputs * joined_taps() % 2 == 0;
  rates.runtime = rates.own * (wastes_more && !is_pointwise() ? 1.2 : 1);
  if (windows.axes == 1 || (weights.groups > 1 && columns % floats_per_line != 0)) {
    rates.runtime = costs::runtime_product + (is_pointwise() ? 0 : 0.2 + 4.0 / columns);
  }
  if (is_depthwise()) {
    rates.own = 3.0 * round_up(weights.outputs, floats_per_line) / weights.outputs;
    rates.runtime = windows.axes == 1 ? 12 : rates.own + 0.5;
  } else if (suits_winograd) {
    rates.own *= windows.axes == 1 ? sequence_winograd_share(weights, windows.down)
                                   : winograd_share(weights, windows);
  }
  return rates;
}

Rates Conv::method_rates() const {
  Rates rates = method->rates();
  if (rates.precision != Precision::exact) {
    rates.runtime = float_rates(false).runtime;
    return rates;
  }
  const Index columns = weights.outputs / weights.groups;
  const double waste = narrowness(weights.inputs * windows.taps(), columns);
  // For a sequence, the runtime copies the windows a byte at a time.
  rates.runtime = rates.runtime * waste + (windows.axes == 1 ? 0.2 + 4.0 / columns : 0);
  rates.own *= waste;
  return rates;
}

void Conv::allow(const Allowance& allowance) {
  if (!is_depthwise()) method = reduced_method(allowance, weights, float_rates(true).own);
}

Estimate Conv::estimate(std::span<const Guess> inputs) const {
  const double strides = windows.down.stride * windows.across.stride;
  const Guess positions{inputs[0].count / (weights.inputs * weights.groups) / strides,
                        inputs[0].is_open};
  const double fewest_for_winograd = windows.axes == 1 ? 128 : 49;
  Estimate estimate = estimate_product(
      positions, method != nullptr
                     ? method_rates()
                     : float_rates(positions.is_open || positions.count >= fewest_for_winograd));
  estimate.runtime += estimate.result.count * costs::runtime_pass;
  estimate.own += estimate.result.count * costs::pass;
  estimate.wants_channels_last = true;
  return estimate;
}

void add_conv_rules(Rules& rules) {
  rules["Conv"] = [](Import& import) -> Values {
    const ValueId x = import.floats(0);
    const auto filters = import.weights(1, "weights");
    const Dims& dims = filters->dims;
    Import::require(dims.size() > 2, "its weights have too few axes");
    const Windows windows = read_windows(import, {dims.begin() + 2, dims.end()});
    const auto groups = import.get<Index>("group", 1);
    Import::require(groups > 0 && dims[0] % groups == 0, "its groups do not divide its outputs");
    const Weights weights{
        filters, dims[0], dims[1], groups, false, {}, read_bias(import, 2, dims[0])};
    return {import.emit(Conv(weights, windows), {x})};
  };
}

}  // namespace mortar::fast_cpu
