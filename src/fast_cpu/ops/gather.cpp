#include <cstring>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

namespace {

Index checked(Index index, Index size) {
  if (!Range{-size, size}.contains(index)) {
    throw ShapeError("index " + std::to_string(index) + " is outside an axis of " +
                     std::to_string(size));
  }
  return index < 0 ? index + size : index;
}

class Lookup final : public Step {
 public:
  Lookup(Dims output, const Tensor& table, Index axis, const Tensor& indices)
      : Step(std::move(output), table.type),
        index_type_(indices.type),
        indices_(indices.count()),
        entries_(table.dims[axis]),
        entry_bytes_(bytes_of(type, product(table.dims, axis + 1, table.rank()))) {
    number_work(product(table.dims, 0, axis) * indices_, entry_bytes_ / Index{sizeof(float)} + 1);
  }

  void run(const Call& call) const override {
    const View& indices = call.inputs[1];
    std::byte* output = call.output.bytes + call.rows.begin * entry_bytes_;
    for_each_member(call.rows, indices_, [&](Index member, Range positions) {
      const std::byte* table = call.inputs[0].bytes + member * entries_ * entry_bytes_;
      for (Index at = positions.begin; at < positions.end; ++at, output += entry_bytes_) {
        const Index index = index_type_ == Type::int32 ? indices.data<std::int32_t>()[at]
                                                       : indices.data<Index>()[at];
        std::memcpy(output, table + checked(index, entries_) * entry_bytes_, entry_bytes_);
      }
    });
  }

 private:
  Type index_type_;
  Index indices_;
  Index entries_;
  Index entry_bytes_;
};

class Gather final : public Operator {
 public:
  /// `entry` is the size of one entry of a constant table, and otherwise zero.
  Gather(Index axis, double entry) : axis_(axis), entry_(entry) {}

  Rounding rounding(Index /*input*/) const override { return Rounding::passed_on; }

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    const Tensor& table = inputs[0];
    const Tensor& indices = inputs[1];
    const Index axis = axis_in(axis_, table.rank());
    Dims dims = table.dims;
    dims.insert(dims.erase(dims.begin() + axis), indices.dims.begin(), indices.dims.end());
    if (indices.count() == 1 && planner.is_known(indices)) {
      const Index index = checked(planner.integers(indices)[0], table.dims[axis]);
      return {planner.reshaped(sliced(table, axis, index, 1), dims)};
    }
    return {planner.add<Lookup>({planner.dense(table), planner.dense(indices)}, dims, table, axis,
                                indices)};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    if (entry_ > 0) return in_passes({inputs[1].count * entry_, inputs[1].is_open}, 1, 2);
    // Most often one of the queries, keys and values.
    return in_passes({std::max(inputs[0].count / 3, inputs[1].count), inputs[0].is_open}, 1, 2);
  }

 private:
  Index axis_;
  double entry_;
};

}  // namespace

void add_gather_rules(Rules& rules) {
  rules["Gather"] = [](Import& import) -> Values {
    const auto axis = import.get<Index>("axis", 0);
    const auto table = import.constant(0);
    const bool has_entries = table != nullptr && axis == 0 && !table->dims.empty();
    const double entry = has_entries ? product(table->dims, 1, std::ssize(table->dims)) : 0;
    return {import.emit(Gather(axis, entry), {import.input(0), import.integers(1)})};
  };
}

}  // namespace mortar::fast_cpu
