// Slice and Split, which only make views.

#include <limits>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/ops/rearrangement.hpp"
#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

namespace {

Tensor slice_axis(Tensor x, Index axis, Index start, Index end, Index step) {
  if (step == 0) throw ShapeError("a step is zero");
  const Index size = x.dims[axis];
  if (size == 0) return x;
  step = std::clamp(step, -size, size);
  const auto counted = [&](Index at) { return at < 0 ? at + size : at; };
  if (step > 0) {
    start = std::clamp<Index>(counted(start), 0, size);
    end = std::clamp(counted(end), start, size);
    return sliced(std::move(x), axis, start, divide_up(end - start, step), step);
  }
  // The runtime reads the largest integers as "to the far end", in either direction.
  const bool is_open =
      end == std::numeric_limits<Index>::max() || end == std::numeric_limits<std::int32_t>::max();
  start = std::clamp<Index>(counted(start), 0, size - 1);
  end = is_open ? -1 : std::clamp<Index>(counted(end), -1, start);
  return sliced(std::move(x), axis, start, divide_up(start - end, -step), step);
}

/// Its inputs are the data, starts, ends, axes and steps.
class Slice final : public Rearrangement {
 public:
  Slice() : Rearrangement(1, 0.5) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    Tensor x = inputs[0];
    const Dims starts = planner.integers(inputs[1]);
    const Dims ends = planner.integers(inputs[2]);
    const Index count = std::ssize(starts);
    const Dims axes =
        axes_in(inputs[3].exists() ? planner.integers(inputs[3]) : identity_order(count), x.rank());
    const Dims steps = inputs[4].exists() ? planner.integers(inputs[4]) : Dims(count, 1);
    if (std::ssize(ends) != count || std::ssize(axes) != count || std::ssize(steps) != count) {
      throw ShapeError("its starts, ends, axes and steps differ in length");
    }
    for (Index at = 0; at < count; ++at)
      x = slice_axis(std::move(x), axes[at], starts[at], ends[at], steps[at]);
    return {x};
  }
};

class Split final : public Rearrangement {
 public:
  Split(Index axis, Index pieces, bool may_be_uneven)
      : Rearrangement(pieces, 1.0 / pieces),
        axis_(axis),
        pieces_(pieces),
        may_be_uneven_(may_be_uneven) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Index axis = axis_in(axis_, inputs[0].rank());
    const Index size = inputs[0].dims[axis];
    Dims sizes = inputs[1].exists() ? planner.integers(inputs[1]) : Dims();
    if (sizes.empty()) {
      sizes.assign(pieces_, divide_up(size, pieces_));
      if (may_be_uneven_) sizes.back() = size - (pieces_ - 1) * sizes[0];
    }
    const auto fits = [&](Index piece) { return piece >= 0 && piece <= size; };
    if (std::ssize(sizes) != pieces_ || !std::ranges::all_of(sizes, fits) ||
        std::reduce(sizes.begin(), sizes.end()) != size) {
      throw ShapeError("cannot split an axis of " + std::to_string(size) + " as " +
                       to_string(sizes));
    }
    Tensors results;
    for (Index start = 0; const Index length : sizes) {
      results.push_back(sliced(inputs[0], axis, std::exchange(start, start + length), length));
      results.back().is_exclusive = false;
    }
    return results;
  }

 private:
  Index axis_;
  Index pieces_;
  bool may_be_uneven_;
};

}  // namespace

void add_slice_rules(Rules& rules) {
  rules["Slice"] = [](Import& import) -> Values {
    const Values inputs{import.input(0), import.list("starts", 1), import.list("ends", 2),
                        import.list("axes", 3), import.list("steps", 4)};
    Import::require(inputs[1] != unknown && inputs[2] != unknown, "it has no bounds");
    return {import.emit(Slice(), inputs)};
  };
  rules["Split"] = [](Import& import) {
    const ValueId x = import.input(0);
    const Index pieces = std::ssize(import.node().outputs);
    Import::require(pieces > 0 && import.get("num_outputs", pieces) == pieces,
                    "it miscounts its outputs");
    return import.emit(
        std::make_shared<Split>(import.get<Index>("axis", 0), pieces, import.node().version >= 18),
        {x, import.list("split", 1)}, std::vector(pieces, import.type_of(x)));
  };
}

}  // namespace mortar::fast_cpu
