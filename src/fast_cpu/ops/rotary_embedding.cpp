// Rotary embeddings, in ONNX's form and in the runtime's.

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/rotation.hpp"

namespace mortar::fast_cpu {

namespace {

/// Its inputs are the data, the cosines, the sines and the positions. Without positions, the tables
/// have a row for each token.
class RotaryEmbedding final : public Operator {
 public:
  RotaryEmbedding(const Import& import, bool takes_first_position)
      : heads_(import.get<Index>("num_heads", 0)),
        turned_(import.get<Index>("rotary_embedding_dim", 0)),
        interleaves_(import.is_set("interleaved")),
        takes_first_position_(takes_first_position) {}

  Rounding rounding(Index /*input*/) const override { return Rounding::absorbed; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Tensor& x = inputs[0];
    if (x.rank() < 3 || x.rank() > 4 || inputs[1].rank() == 0 || inputs[1].dims.back() == 0) {
      throw ShapeError("cannot turn " + to_string(x.dims) + " by " + to_string(inputs[1].dims));
    }
    const Index turned = 2 * inputs[1].dims.back();
    const Tensor heads = x.rank() == 4
                             ? transposed(x, {0, 2, 1, 3})
                             : split_heads(planner, x, heads_ > 0 ? heads_ : x.dims[2] / turned);
    if (turned != (turned_ > 0 ? turned_ : heads.dims[3])) {
      throw ShapeError("its tables of " + to_string(inputs[1].dims) + " do not turn " +
                       std::to_string(turned_ > 0 ? turned_ : heads.dims[3]) + " elements");
    }
    const Tensor result = rotate(planner, heads, rotation(planner, inputs, heads.dims));
    return {x.rank() == 4 ? transposed(result, {0, 2, 1, 3}) : planner.reshaped(result, x.dims)};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    return in_passes(inputs[0], 1.5, 1.5);
  }

 private:
  Rotation rotation(Planner& planner, const Tensors& inputs, const Dims& heads) const {
    Rotation rotation{inputs[1], inputs[2], inputs[3], interleaves_};
    const Dims tokens{heads[0], heads[1]};
    const auto require = [&](const Tensor& tensor, const Dims& dims) {
      if (tensor.dims == dims) return;
      throw ShapeError("expected " + to_string(dims) + ", got " + to_string(tensor.dims));
    };
    if (!inputs[3].exists()) {
      const Index pairs = inputs[1].dims.back();
      for (Tensor* table : {&rotation.cosines, &rotation.sines}) {
        require(*table, {heads[0], heads[1], pairs});
        *table = planner.reshaped(*table, {element_count(tokens), pairs});
      }
      const Tensor every_row = planner.known_integers(identity_order(element_count(tokens)));
      rotation.positions = planner.reshaped(every_row, tokens);
    } else if (takes_first_position_ && inputs[3].count() == 1 && inputs[3].rank() < 2) {
      rotation.positions = with_rank(inputs[3], 2);
    } else {
      require(inputs[3], tokens);
    }
    return rotation;
  }

  Index heads_;
  Index turned_;  ///< of each head's elements, or zero for all
  bool interleaves_;
  bool takes_first_position_;
};

}  // namespace

void add_rotary_embedding_rules(Rules& rules) {
  rules["RotaryEmbedding"] = [](Import& import) -> Values {
    return {import.emit(
        RotaryEmbedding(import, false),
        {import.floats(0), import.table(1), import.table(2), import.optional(3, {Type::int64})})};
  };
  rules["com.microsoft.RotaryEmbedding"] = [](Import& import) -> Values {
    Import::require(!import.is_set("is_packed_batching"), "its sequences are packed");
    Import::require(import.get("scale", 1.0F) == 1, "it has a scale");
    const auto turned = import.get<Index>("rotary_embedding_dim", 0);
    const auto cosines = import.constant(2);
    Import::require(turned == 0 || cosines == nullptr || cosines->dims.size() != 2 ||
                        2 * cosines->dims[1] == turned,
                    "its tables do not have a column for each pair that it turns");
    return {import.emit(
        RotaryEmbedding(import, true),
        {import.floats(0), import.table(2), import.table(3), import.input(1, {Type::int64})})};
  };
}

}  // namespace mortar::fast_cpu
