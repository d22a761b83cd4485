#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

namespace {

/// Spreads each pixel's channels over a square of pixels, as super-resolution networks end.
class DepthToSpace final : public Operator {
 public:
  DepthToSpace(Index side, bool channels_first) : side_(side), channels_first_(channels_first) {}

  Rounding rounding(Index /*input*/) const override { return Rounding::passed_on; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Dims& dims = inputs[0].dims;
    if (dims.size() != 4 || dims[1] % (side_ * side_) != 0) {
      throw ShapeError("cannot spread " + to_string(dims) + " over squares of " +
                       std::to_string(side_));
    }
    const Index channels = dims[1] / (side_ * side_);
    Dims split{dims[0], side_, side_, dims[2], dims[3]};
    split.insert(split.begin() + (channels_first_ ? 1 : 3), channels);
    const Dims order = channels_first_ ? Dims{0, 4, 2, 5, 3, 1} : Dims{0, 4, 1, 5, 2, 3};
    const Tensor squares = transposed(planner.reshaped(inputs[0], split), order);
    const Tensor image =
        planner.reshaped(squares, {dims[0], dims[2] * side_, dims[3] * side_, channels});
    return {transposed(image, {0, 3, 1, 2})};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    Estimate estimate = in_passes(inputs[0], 3, 5);
    estimate.wants_channels_last = true;
    return estimate;
  }

 private:
  Index side_;
  bool channels_first_;
};

}  // namespace

void add_depth_to_space_rules(Rules& rules) {
  rules["DepthToSpace"] = [](Import& import) -> Values {
    const auto side = import.get<Index>("blocksize", 0);
    Import::require(side > 0 && side < 1024, "its blocksize is out of range");
    const bool channels_first = import.get<std::string>("mode", "DCR") == "CRD";
    return {import.emit(DepthToSpace(side, channels_first), {import.floats(0)})};
  };
}

}  // namespace mortar::fast_cpu
