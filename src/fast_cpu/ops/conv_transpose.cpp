#include "fast_cpu/ops/weighted.hpp"
#include "fast_cpu/ops/windows.hpp"
#include "fast_cpu/steps/transposed.hpp"

namespace mortar::fast_cpu {

namespace {

class ConvTranspose final : public Weighted {
 public:
  ConvTranspose(Weights filters, const Windows& windows)
      : Weighted(std::move(filters), 2 + windows.axes, 1), windows_(windows) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Index channels = weights.inputs * weights.groups;
    if (has_cells() && windows_.axes == 1 && inputs[0].rank() == 3) {
      const Image row(planner, with_axis_added(inputs[0], 2), {2, {}, windows_.down}, channels,
                      false);
      return {with_axis_removed(row.restore(convolve_cells(planner, layer(planner), row)), 2)};
    }
    const Image image(planner, inputs[0], windows_, channels);
    return {image.restore(
        (has_cells() ? convolve_cells : convolve_phases)(planner, layer(planner), image))};
  }

  /// The runtime stores every input's products, and then adds them up where they overlap.
  Estimate estimate(std::span<const Guess> inputs) const override {
    const Guess positions{inputs[0].count / (weights.inputs * weights.groups), inputs[0].is_open};
    const Index columns = weights.outputs / weights.groups;
    const Index strides = windows_.down.stride * windows_.across.stride;
    double own_rate = narrowness(weights.inputs, columns * (has_cells() ? cell_strides()[1] : 1));
    // Phases also look at the taps that they skip.
    if (!has_cells()) own_rate *= 1 + 2.0 * strides / weights.inputs;
    Estimate estimate = estimate_product(positions, {.own = costs::product * own_rate});
    estimate.runtime += estimate.result.count * windows_.taps() * costs::runtime_pass;
    estimate.result.count *= strides;
    estimate.wants_channels_last = true;
    return estimate;
  }

 private:
  bool has_cells() const {
    const auto is_whole = [](const Window& window) {
      return window.dilation == 1 && window.size % window.stride == 0;
    };
    // A sequence's cells are one long row, which neither streams nor is shared between threads.
    const bool suits =
        windows_.axes == 2 ? !windows_.down.is_pointwise() : weights.outputs < floats_per_line;
    return suits && weights.groups == 1 && is_whole(windows_.down) && is_whole(windows_.across);
  }

  Dims cell_strides() const {
    return windows_.axes == 1 ? Dims{1, windows_.down.stride}
                              : Dims{windows_.down.stride, windows_.across.stride};
  }

  std::shared_ptr<const PackedWeights> packed_in(WeightStore& store) const override {
    if (!has_cells()) return store.pack_matrices(weights, windows_.taps());
    return store.pack_cells(weights, cell_strides());
  }

  Windows windows_;
};

Values conv_transpose(Import& import) {
  const ValueId x = import.floats(0);
  const auto filters = import.weights(1, "weights");
  const Dims& dims = filters->dims;
  Import::require(dims.size() > 2, "its weights have too few axes");
  Windows windows = read_windows(import, {dims.begin() + 2, dims.end()});
  Import::require(
      windows.down.padding == Padding::given && !import.node().attributes.contains("output_shape"),
      "it works its padding out from the size of its output");
  const Dims extra = window_field(import, "output_padding", windows.axes, 0);
  for (Index axis = 0; axis < windows.axes; ++axis) {
    Window& window = axis == 0 ? windows.down : windows.across;
    Import::require(extra[axis] < window.stride, "its output_padding are out of range");
    window.pad_after -= extra[axis];
  }
  const auto groups = import.get<Index>("group", 1);
  Import::require(groups > 0 && dims[0] % groups == 0, "its groups do not divide its inputs");
  const Index outputs = dims[1] * groups;
  const Weights weights{
      filters, outputs, dims[0] / groups, groups, true, {}, read_bias(import, 2, outputs)};
  return {import.emit(ConvTranspose(weights, windows), {x})};
}

}  // namespace

void add_conv_transpose_rules(Rules& rules) { rules["ConvTranspose"] = conv_transpose; }

}  // namespace mortar::fast_cpu
