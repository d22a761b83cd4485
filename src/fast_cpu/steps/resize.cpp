#include <cmath>

#include "fast_cpu/steps/steps.hpp"

namespace mortar::fast_cpu {

namespace {

/// For each output position along an axis, the input before it and the way to the next.
struct Samples {
  Dims sources;
  std::vector<float> fractions;
};

/// In float32 and in the runtime's order of operations, so that ties fall the same way.
float coordinate(Coordinates coordinates, float position, float scale, float input, float output) {
  if (coordinates == Coordinates::asymmetric) return position / scale;
  if (coordinates != Coordinates::half_pixel && output == 1) return 0;
  if (coordinates == Coordinates::align_corners) return position * (input - 1) / (output - 1);
  return (position + 0.5F) / scale - 0.5F;
}

float rounded(Sampling sampling, float at) {
  if (sampling == Sampling::ceil) return std::ceil(at);
  const float below = std::floor(at);
  if (sampling != Sampling::round_down && sampling != Sampling::round_up) return below;
  // The runtime counts what is this close to a half as a tie.
  if (std::abs(at - below - 0.5F) > 1e-6F) return std::floor(at + 0.5F);
  return sampling == Sampling::round_up ? below + 1 : below;
}

Samples sample(const Resampling& resampling, Index axis, Index input, Index output, bool copies) {
  const float given = resampling.scales[axis];
  const float scale = given != 0 ? given : static_cast<float>(output) / static_cast<float>(input);
  Samples samples{Dims(output), std::vector<float>(output)};
  for (Index position = 0; position < output; ++position) {
    float at = position;
    if (!copies && scale != 1) at = coordinate(resampling.coordinates, at, scale, input, output);
    at = std::clamp<float>(at, 0, input - 1);
    samples.sources[position] = std::min<Index>(rounded(resampling.sampling, at), input - 1);
    if (resampling.sampling == Sampling::linear && samples.sources[position] < input - 1) {
      samples.fractions[position] = at - samples.sources[position];
    }
  }
  return samples;
}

class Resize final : public Step {
 public:
  Resize(const Binding& binding, Dims output)
      : Step(std::move(output)),
        kernels_(binding.kernels),
        blends_(binding.node.resampling.sampling == Sampling::linear),
        input_height_(binding.operands[0][1]) {
    if (element_count(dims) == 0) return;
    const Dims& input = binding.operands[0];
    if (element_count(input) == 0) throw ShapeError("cannot enlarge an empty image");
    down_ = sample(binding.node.resampling, 0, input[1], dims[1], input == dims);
    across_ = sample(binding.node.resampling, 1, input[2], dims[2], input == dims);
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    const Index last = wanted.end - 1;
    const bool reads_next = blends_ && down_.sources[last % dims[1]] + 1 < input_height_;
    return Range{source_row(wanted.begin), source_row(last) + (reads_next ? 2 : 1)};
  }

  void run(const Call& call) const override {
    const View& input = call.inputs[0];
    for (Index row = call.rows.begin; row < call.rows.end; ++row) {
      const Index source = source_row(row);
      const float fraction = down_.fractions[row % dims[1]];
      if (blends_) {
        kernels_.blend_pixels(input.row(source), input.row(fraction > 0 ? source + 1 : source),
                              fraction, across_.sources.data(), across_.fractions.data(),
                              call.output.row(row), dims[2], dims[3]);
      } else {
        kernels_.gather_pixels(input.row(source), across_.sources.data(), call.output.row(row),
                               dims[2], dims[3]);
      }
    }
  }

 private:
  Index source_row(Index row) const {
    return row / dims[1] * input_height_ + down_.sources[row % dims[1]];
  }

  const Kernels& kernels_;
  bool blends_;
  Index input_height_;
  Samples down_;
  Samples across_;
};

}  // namespace

StepPointer bind_resize(const Binding& binding) {
  const Resampling& resampling = binding.node.resampling;
  Dims dims = binding.operands[0];
  for (const Index axis : {0, 1}) {
    const float scale = resampling.scales[axis];
    Index& size = dims[1 + axis];
    size =
        scale != 0 ? static_cast<Index>(scale * static_cast<float>(size)) : resampling.sizes[axis];
  }
  return std::make_unique<Resize>(binding, std::move(dims));
}

}  // namespace mortar::fast_cpu
