#include "fast_cpu/steps/rotation.hpp"

namespace mortar::fast_cpu {

namespace {

/// Its inputs are the heads, the cosines, the sines and the positions.
class Rotate final : public Step {
 public:
  Rotate(const Kernels& kernels, const Tensors& inputs, bool interleaves)
      : Step(inputs[0].dims),
        kernels_(kernels),
        strides_(inputs[0].strides),
        known_positions_(inputs[1].dims[0]),
        pairs_(inputs[1].dims[1]),
        position_strides_(broadcast_to(inputs[3], {dims[0], dims[1]}).strides),
        counts_on_(inputs[3].dims[1] == 1),
        interleaves_(interleaves) {}

  void run(const Call& call) const override {
    const Index size = dims[3];
    for (Index row = call.rows.begin; row < call.rows.end; ++row) {
      const Index member = row / dims[1];
      const Index token = row % dims[1];
      const Index angles = pairs_ * position_of(call.inputs[3], member, token);
      const float* input = call.inputs[0].data() + member * strides_[0] + token * strides_[1];
      float* output = call.output.row(row);
      for (Index head = 0; head < dims[2]; ++head, input += strides_[2], output += size) {
        kernels_.rotate(input, call.inputs[1].data() + angles, call.inputs[2].data() + angles,
                        output, pairs_, interleaves_);
        std::copy(input + 2 * pairs_, input + size, output + 2 * pairs_);
      }
    }
  }

 private:
  Index position_of(const View& positions, Index member, Index token) const {
    const Index given =
        positions.data<Index>()[member * position_strides_[0] + token * position_strides_[1]];
    const Index later = counts_on_ ? token : 0;
    if (given < 0 || given >= known_positions_ - later) {
      const Index position = given < 0 || given >= known_positions_ ? given : given + later;
      throw ShapeError("position " + std::to_string(position) + " is outside its tables of " +
                       std::to_string(known_positions_) + " cosines and sines");
    }
    return given + later;
  }

  const Kernels& kernels_;
  Dims strides_;
  Index known_positions_;
  Index pairs_;
  Dims position_strides_;
  bool counts_on_;
  bool interleaves_;
};

}  // namespace

Tensor rotate(Planner& planner, const Tensor& heads, const Rotation& rotation) {
  const auto& [cosines, sines, positions, interleaves] = rotation;
  if (cosines.rank() != 2 || cosines.dims != sines.dims || 2 * cosines.dims[1] > heads.dims[3]) {
    throw ShapeError("cosines of " + to_string(cosines.dims) + " and sines of " +
                     to_string(sines.dims) + " do not fit heads of " +
                     std::to_string(heads.dims[3]));
  }
  const Dims tokens{heads.dims[0], heads.dims[1]};
  const auto fits = [&](Index axis) {
    return positions.dims[axis] == 1 || positions.dims[axis] == tokens[axis];
  };
  if (positions.rank() != 2 || !fits(0) || !fits(1)) {
    throw ShapeError("positions of " + to_string(positions.dims) + " do not fit tokens of " +
                     to_string(tokens));
  }
  const Tensors inputs{heads.strides[3] == 1 ? heads : planner.dense(heads), planner.dense(cosines),
                       planner.dense(sines), positions};
  return planner.add<Rotate>(inputs, planner.kernels(), inputs, interleaves);
}

Tensor split_heads(Planner& planner, const Tensor& tokens, Index heads) {
  if (tokens.rank() != 3 || heads <= 0 || tokens.dims[2] % heads != 0) {
    throw ShapeError("cannot divide " + to_string(tokens.dims) + " into " + std::to_string(heads) +
                     " heads");
  }
  return planner.reshaped(tokens, {tokens.dims[0], tokens.dims[1], heads, tokens.dims[2] / heads});
}

}  // namespace mortar::fast_cpu
