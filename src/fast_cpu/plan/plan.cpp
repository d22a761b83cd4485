#include "fast_cpu/plan/plan.hpp"

#include "fast_cpu/plan/planner.hpp"
#include "fast_cpu/plan/program.hpp"

namespace mortar::fast_cpu {

namespace {

const std::string final_copies = "change of layout";

/// Takes a program's nodes through their operators, in order.
class Walk {
 public:
  Walk(const Program& program, Plan& plan)
      : program_(program),
        graph_(program.graph()),
        planner_(plan, program.kernels()),
        tensors_(graph_.values.size()) {
    plan.storages.reserve(2 * graph_.nodes.size());
    for (Index position = 0; position < std::ssize(plan.inputs); ++position) {
      const ValueId id = graph_.inputs[position];
      const auto& [dims, contents] = plan.inputs[position];
      const Type type = graph_.values[id].type;
      tensors_[id] =
          program.plans_with_contents(position)
              ? planner_.known(type, dims,
                               Buffer::copy_of(contents.data(), std::ssize(contents)).bytes())
              : planner_.input(type, dims, position);
    }
  }

  Tensors outputs() {
    for (const Node& node : graph_.nodes) {
      try {
        plan(node);
      } catch (const ShapeError& error) {
        throw ShapeError(node.name + ": " + error.what() + describe_inputs());
      }
    }
    planner_.begin(final_copies);
    Tensors results;
    for (const ValueId id : graph_.outputs) results.push_back(planner_.dense(tensor_for(id)));
    return results;
  }

 private:
  void plan(const Node& node) {
    inputs_.resize(node.inputs.size());
    for (std::size_t at = 0; at < inputs_.size(); ++at) inputs_[at] = tensor_for(node.inputs[at]);
    planner_.begin(node.name, std::ranges::any_of(node.outputs, [&](ValueId id) {
                     return program_.needs_contents(id);
                   }));
    Tensors results = node.op->plan(planner_, inputs_);
    for (std::size_t at = 0; at < results.size(); ++at) {
      const ValueId id = node.outputs[at];
      tensors_[id] = std::move(results[at]);
      tensors_[id].is_exclusive &= program_.uses(id) == 1;
    }
  }

  /// Those of the node that is being planned.
  std::string describe_inputs() const {
    std::string shapes;
    for (const Tensor& input : inputs_) {
      if (!input.exists()) continue;
      shapes += shapes.empty() ? "\n  The node was given " : ", ";
      shapes += std::string(name_of(input.type)) + to_string(input.dims);
    }
    return shapes;
  }

  const Tensor& tensor_for(ValueId id) {
    if (id == unknown) return absent_;
    if (const auto& constant = graph_.values[id].constant; constant && !tensors_[id].exists()) {
      tensors_[id] = planner_.known(constant->type, constant->dims, constant->read());
    }
    return tensors_[id];
  }

  const Program& program_;
  const Graph& graph_;
  Planner planner_;
  Tensors tensors_;
  Tensors inputs_;
  Tensor absent_;
};

/// Frees what was only a means to other known tensors, and counts what remains.
void drop_unread(Plan& plan) {
  std::vector<bool> is_read(plan.storages.size());
  for (const Tensor& output : plan.outputs) is_read[output.storage] = true;
  for (const Stage& stage : plan.stages) {
    for (const Index member : stage.members) {
      for (const Reading& input : plan.storages[member].inputs) is_read[input.storage] = true;
    }
    for (const auto& needs : stage.needs)
      plan.held_bytes += std::ssize(needs) * Index{sizeof(Range)};
  }
  constexpr Index typical_step_bytes = 512;
  for (std::size_t id = 0; id < is_read.size(); ++id) {
    Storage& storage = plan.storages[id];
    if (!is_read[id]) storage = {};
    plan.held_bytes += Index{sizeof(Storage)} + (storage.step != nullptr ? typical_step_bytes : 0);
    if (storage.known.use_count() == 1) plan.held_bytes += storage.bytes;
  }
}

}  // namespace

Plan make_plan(const Program& program, std::vector<Signature> inputs, const StageLimits& limits) {
  Plan plan{.inputs = std::move(inputs)};
  plan.outputs = Walk(program, plan).outputs();
  form_stages(plan, limits);
  place_storages(plan);
  drop_unread(plan);
  return plan;
}

}  // namespace mortar::fast_cpu
