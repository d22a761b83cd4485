#include "fast_cpu/ops/windows.hpp"
#include "fast_cpu/steps/convolution.hpp"
#include "fast_cpu/steps/elementwise.hpp"

namespace mortar::fast_cpu {

namespace {

class Pool final : public Operator {
 public:
  Pool(Pooling pooling, const Windows& windows, bool counts_overhang)
      : pooling_(pooling), windows_(windows), counts_overhang_(counts_overhang) {}

  Rounding rounding(Index /*input*/) const override { return Rounding::passed_on; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Image image(planner, inputs[0], windows_);
    const Tensor result = image.restore(pool(planner, pooling_, image));
    if (pooling_ != Pooling::average_with_padding || counts_overhang_) return {result};
    float scale = 1;
    for (Index axis = 0; axis < windows_.axes; ++axis) {
      const Window& window = axis == 0 ? windows_.down : windows_.across;
      const Index padded = inputs[0].dims[2 + axis] + window.pad_before + window.pad_after;
      if (window.padding == Padding::given && padded < window.size) {
        scale *= static_cast<float>(window.size) / padded;
      }
    }
    return {activate(planner, result, {.scale = scale})};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    const double passes = 1 + windows_.taps() / 4.0;
    const Guess result{inputs[0].count / windows_.down.stride / windows_.across.stride,
                       inputs[0].is_open};
    Estimate estimate = in_passes(result, passes, 1.5 * passes);
    estimate.wants_channels_last = true;
    return estimate;
  }

 private:
  Pooling pooling_;
  Windows windows_;
  bool counts_overhang_;  ///< of a window larger than the padded input, as stock does before opset
                          ///< 19
};

Values pooled(Import& import, Pooling pooling) {
  const ValueId x = import.floats(0);
  const Windows windows = read_windows(import, import.get("kernel_shape", Dims()));
  for (const Window& window : {windows.down, windows.across}) {
    Import::require(window.dilation == 1, "its window is dilated");
    Import::require(std::max(window.pad_before, window.pad_after) < window.size &&
                        (window.padding == Padding::given || window.stride <= window.size),
                    "its window may lie wholly in the padding");
    Import::require(!window.rounds_up || pooling != Pooling::average_with_padding,
                    "it both rounds its size up and counts its padding");
  }
  return {import.emit(Pool(pooling, windows, import.node().version < 19), {x})};
}

}  // namespace

void add_pool_rules(Rules& rules) {
  rules["MaxPool"] = [](Import& import) { return pooled(import, Pooling::maximum); };
  rules["AveragePool"] = [](Import& import) {
    return pooled(import, import.is_set("count_include_pad") ? Pooling::average_with_padding
                                                             : Pooling::average);
  };
}

}  // namespace mortar::fast_cpu
