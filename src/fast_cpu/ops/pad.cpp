#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/copy.hpp"

namespace mortar::fast_cpu {

namespace {

enum class Mode : std::uint8_t { constant, reflect, edge };

/// Its inputs are the data, the pads, the axes and the value. Each margin is a view, of the value
/// or of the data, which is joined to the data.
class Pad final : public Operator {
 public:
  explicit Pad(Mode mode) : mode_(mode) {}

  Rounding rounding(Index /*input*/) const override { return Rounding::passed_on; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    Tensor x = inputs[0];
    const Dims pads = planner.integers(inputs[1]);
    const Dims axes = inputs[2].exists() ? axes_in(planner.integers(inputs[2]), x.rank())
                                         : identity_order(x.rank());
    constexpr Index largest = Index{1} << 48;
    if (pads.size() != 2 * axes.size() ||
        std::ranges::any_of(pads, [](Index pad) { return pad < -largest || pad > largest; })) {
      throw ShapeError("cannot pad " + to_string(x.dims) + " by " + to_string(pads));
    }
    if (inputs[3].count() != 1) throw ShapeError("its value is not a single one");
    const Tensor value = planner.reshaped(inputs[3], {});
    for (std::size_t at = 0; at < axes.size(); ++at) {
      x = pad_axis(planner, x, axes[at], pads[at], pads[axes.size() + at], value);
    }
    return {x};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    return in_passes(inputs[0], 0.7, 2);
  }

  Need needs(Index input) const override {
    return input == 1 || input == 2 ? Need::contents : Need::elements;
  }

 private:
  Tensor pad_axis(Planner& planner, Tensor x, Index axis, Index before, Index after,
                  const Tensor& value) const {
    const Index size = x.dims[axis] + std::min<Index>(before, 0) + std::min<Index>(after, 0);
    const Index widest = std::max(before, after);
    if (mode_ == Mode::constant && size < 0) {
      // The cut goes on into the other side's margin.
      x.dims[axis] += before + after;
      check_size(x.dims);
      return broadcast_to(value, x.dims);
    }
    const Index needed = widest <= 0 || mode_ == Mode::constant ? 0
                         : mode_ == Mode::edge                  ? 1
                                                                : widest + 1;
    if (size < needed) {
      throw ShapeError("cannot pad an axis of " + std::to_string(x.dims[axis]) + " by " +
                       to_string({before, after}));
    }
    x = sliced(std::move(x), axis, std::max<Index>(-before, 0), size);
    if (widest <= 0) return x;
    const auto margin = [&](Index width, Index edge, Index mirrored) {
      Dims dims = x.dims;
      dims[axis] = std::max<Index>(width, 0);
      check_size(dims);
      if (mode_ == Mode::reflect) return sliced(x, axis, mirrored, dims[axis], -1);
      return broadcast_to(mode_ == Mode::edge ? sliced(x, axis, edge, 1) : value, dims);
    };
    return concatenate(planner, {margin(before, 0, before), x, margin(after, size - 1, size - 2)},
                       axis);
  }

  Mode mode_;
};

Values pad(Import& import) {
  const ValueId x = import.input(0);
  const auto name = import.get<std::string>("mode", "constant");
  Import::require(name == "constant" || name == "reflect" || name == "edge", "it wraps around");
  const Mode mode = name == "constant" ? Mode::constant
                    : name == "edge"   ? Mode::edge
                                       : Mode::reflect;
  const ValueId pads = import.list("pads", 1);
  Import::require(pads != unknown, "it has no pads");
  constexpr Index zero = 0;
  ValueId value = unknown;
  if (import.has_input(2)) {
    value = import.in_precision(import.input(2), import.type_of(x));
  } else if (import.type_of(x) == Type::float32) {
    value = import.number(import.get("value", 0.0F));
  } else {
    Import::require(import.get("value", 0.0F) == 0, "its value has another type than its data");
    value = import.add(constant_from(import.type_of(x), {}, &zero));
  }
  return {import.emit(Pad(mode), {x, pads, import.list("axes", 3), value})};
}

}  // namespace

void add_pad_rules(Rules& rules) { rules["Pad"] = pad; }

}  // namespace mortar::fast_cpu
