#include <cmath>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/resample.hpp"

namespace mortar::fast_cpu {

namespace {

enum class Coordinates : std::uint8_t { asymmetric, half_pixel, pytorch_half_pixel, align_corners };
enum class Sampling : std::uint8_t { floor, ceil, round_down, round_up, linear, cubic };

struct Axis {
  Index input = 0;
  Index output = 0;
  float scale = 1;
};

/// In float32 and in the runtime's order of operations, so that ties fall the same way.
float coordinate(Coordinates coordinates, float position, const Axis& axis) {
  const auto input = static_cast<float>(axis.input);
  const auto output = static_cast<float>(axis.output);
  if (axis.scale == 1) return position;
  if (coordinates == Coordinates::asymmetric) return position / axis.scale;
  if (coordinates != Coordinates::half_pixel && output == 1) return 0;
  if (coordinates == Coordinates::align_corners) return position * (input - 1) / (output - 1);
  return (position + 0.5F) / axis.scale - 0.5F;
}

float rounded(Sampling sampling, float at) {
  if (sampling == Sampling::ceil) return std::ceil(at);
  const float below = std::floor(at);
  if (sampling != Sampling::round_down && sampling != Sampling::round_up) return below;
  // The runtime counts what is this close to a half as a tie.
  if (std::abs(at - below - 0.5F) > 1e-6F) return std::floor(at + 0.5F);
  return sampling == Sampling::round_up ? below + 1 : below;
}

/// Keys' kernel, whose slope at a distance of one is `a`.
float cubic_weight(float distance, float a) {
  const float d = std::abs(distance);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

/// Its inputs are the data, the scales and the sizes.
class Resize final : public Operator {
 public:
  Rounding rounding(Index /*input*/) const override { return Rounding::passed_on; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    Tensor x = inputs[0];
    const std::vector<Axis> all = bind_axes(planner, inputs);
    Dims dims;
    for (const Axis& axis : all) dims.push_back(axis.output);
    check_size(dims);
    if (dims == x.dims) return {x};
    if (element_count(dims) == 0) return {planner.known(x.type, dims, Buffer(0).bytes())};
    if (x.count() == 0) throw ShapeError("cannot enlarge an empty image");
    if (x.rank() == 4 && all[0].scale == 1 && all[1].scale == 1 && sampling != Sampling::cubic) {
      const Tensor image = planner.dense(transposed(x, {0, 2, 3, 1}));
      return {
          transposed(resample_image(planner, image, sample(all[2]), sample(all[3])), {0, 3, 1, 2})};
    }
    for (Index axis = x.rank() - 1; axis >= 0; --axis) {
      if (all[axis].scale != 1) x = resample(planner, x, axis, sample(all[axis]));
    }
    return {x};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    Estimate estimate = in_passes({inputs[0].count * growth, inputs[0].is_open},
                                  sampling == Sampling::cubic ? 50 : 2, 2);
    estimate.wants_channels_last = sampling != Sampling::cubic;
    return estimate;
  }

  Need needs(Index input) const override { return input == 0 ? Need::elements : Need::contents; }

  Coordinates coordinates = Coordinates::asymmetric;
  Sampling sampling = Sampling::floor;
  Dims axes;  ///< empty means all
  float slope = 0;
  bool excludes_outside = false;
  double growth = 1;

 private:
  std::vector<Axis> bind_axes(Planner& planner, const Tensors& inputs) const {
    const Tensor& x = inputs[0];
    const auto scales = inputs[1].exists() ? planner.floats(inputs[1]) : std::vector<float>();
    const Dims sizes = inputs[2].exists() ? planner.integers(inputs[2]) : Dims();
    const Dims named = axes.empty() ? identity_order(x.rank()) : axes_in(axes, x.rank());
    if (scales.empty() == sizes.empty() || scales.size() + sizes.size() != named.size()) {
      throw ShapeError("expected either scales or sizes, one for each of " +
                       std::to_string(named.size()) + " axes");
    }
    std::vector<Axis> all;
    for (const Index size : x.dims) all.push_back({size, size});
    for (std::size_t at = 0; at < named.size(); ++at) {
      Axis& axis = all[named[at]];
      const auto input = static_cast<float>(axis.input);
      if (scales.empty()) {
        axis.output = sizes[at];
        if (axis.output != axis.input) axis.scale = static_cast<float>(axis.output) / input;
      } else if (scales[at] > 0 && scales[at] * input < 1e15F) {
        axis.scale = scales[at];
        if (axis.scale != 1) axis.output = static_cast<Index>(axis.scale * input);
      } else {
        throw ShapeError("a scale of " + std::to_string(scales[at]) + " is out of range");
      }
    }
    return all;
  }

  Samples sample(const Axis& axis) const {
    Samples samples{sampling == Sampling::cubic ? 4 : sampling == Sampling::linear ? 2 : 1};
    const auto add = [&](Index source, float weight) {
      samples.sources.push_back(std::clamp<Index>(source, 0, axis.input - 1));
      samples.weights.push_back(weight);
    };
    for (Index position = 0; position < axis.output; ++position) {
      float at = coordinate(coordinates, position, axis);
      if (sampling != Sampling::cubic) at = std::clamp<float>(at, 0, axis.input - 1);
      const auto source = static_cast<Index>(rounded(sampling, at));
      const float fraction =
          source < axis.input - 1 || sampling == Sampling::cubic ? at - source : 0;
      if (sampling == Sampling::cubic) {
        const auto weight = [&](Index tap) {
          const bool counts = !excludes_outside || Range{0, axis.input}.contains(source + tap);
          return counts ? cubic_weight(fraction - tap, slope) : 0;
        };
        const float total = excludes_outside ? weight(-1) + weight(0) + weight(1) + weight(2) : 1;
        for (Index tap = -1; tap < 3; ++tap) add(source + tap, weight(tap) / total);
      } else if (sampling == Sampling::linear) {
        add(source, 1 - fraction);
        add(source + 1, fraction);
      } else {
        add(source, 1);
      }
    }
    return samples;
  }
};

template <typename Choice>
Choice named(const Import& import, const char* attribute, const char* otherwise,
             std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  const auto name = import.get<std::string>(attribute, otherwise);
  for (const auto& [known, choice] : choices) {
    if (name == known) return choice;
  }
  Import::decline("its " + std::string(attribute) + " is " + name);
}

Values resize(Import& import) {
  const bool is_early = import.node().version < 11;
  const ValueId x = import.floats(0);
  Import::require(!import.is_set("antialias"), "it antialiases");
  named<bool>(import, "keep_aspect_ratio_policy", "stretch", {{"stretch", true}});
  Resize op;
  op.coordinates = named<Coordinates>(import, "coordinate_transformation_mode",
                                      is_early ? "asymmetric" : "half_pixel",
                                      {{"asymmetric", Coordinates::asymmetric},
                                       {"half_pixel", Coordinates::half_pixel},
                                       {"pytorch_half_pixel", Coordinates::pytorch_half_pixel},
                                       {"align_corners", Coordinates::align_corners}});
  const auto nearest =
      named<Sampling>(import, "nearest_mode", is_early ? "floor" : "round_prefer_floor",
                      {{"floor", Sampling::floor},
                       {"ceil", Sampling::ceil},
                       {"round_prefer_floor", Sampling::round_down},
                       {"round_prefer_ceil", Sampling::round_up}});
  op.sampling = named<Sampling>(
      import, "mode", "nearest",
      {{"nearest", nearest}, {"linear", Sampling::linear}, {"cubic", Sampling::cubic}});
  op.axes = import.get("axes", Dims());
  op.slope = import.get("cubic_coeff_a", -0.75F);
  op.excludes_outside = import.is_set("exclude_outside");
  Import::require(!op.excludes_outside || op.sampling == Sampling::cubic,
                  "it excludes the outside");

  const Index position = is_early ? 1 : 2;
  const ValueId scales = import.has_input(position) ? import.floats(position) : unknown;
  if (is_early) {
    Import::require(std::ranges::min(import.weights(position, "scales")->floats()) >= 1,
                    "it shrinks by the rules of opsets before 11");
  }
  if (const auto constant = import.constant(position)) {
    for (const float scale : constant->floats()) op.growth *= std::clamp(scale, 1e-3F, 1e3F);
  }
  return {import.emit(op, {x, scales, import.list("sizes", 3)})};
}

}  // namespace

void add_resize_rules(Rules& rules) { rules["Resize"] = rules["Upsample"] = resize; }

}  // namespace mortar::fast_cpu
