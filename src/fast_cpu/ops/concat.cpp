#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/copy.hpp"

namespace mortar::fast_cpu {

namespace {

class Concat final : public Operator {
 public:
  explicit Concat(Index axis) : axis_(axis) {}

  Rounding rounding(Index /*input*/) const override { return Rounding::passed_on; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Index axis = axis_in(axis_, inputs[0].rank());
    return {inputs.size() == 1 ? inputs[0] : concatenate(planner, inputs, axis)};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    Guess result{0, largest(inputs).is_open};
    for (const Guess& input : inputs) result.count += input.count;
    return in_passes(result, 0.7, 1);
  }

 private:
  Index axis_;
};

}  // namespace

void add_concat_rules(Rules& rules) {
  rules["Concat"] = [](Import& import) -> Values {
    Values inputs{import.input(0)};
    // So a cache in half precision is copied as it is.
    const Type type = import.type_of(inputs[0]);
    while (inputs.size() < import.node().inputs.size())
      inputs.push_back(import.in_precision(import.input(std::ssize(inputs)), type));
    return {import.emit(Concat(import.get<Index>("axis", 1)), inputs)};
  };
}

}  // namespace mortar::fast_cpu
