// Decides which steps run together, working back from the outputs.

#include "fast_cpu/buffer.hpp"
#include "fast_cpu/plan/plan.hpp"

namespace mortar::fast_cpu {

namespace {

struct Reader {
  NodeId node = unknown;
  Index input = 0;
};

class StageFormer {
 public:
  StageFormer(Plan& plan, const std::vector<NodeId>& outputs, const StageLimits& limits)
      : plan_(plan), limits_(limits), states_(plan.tensors.size()) {
    for (const NodeId output : outputs) states_[plan.tensors[output].storage].must_be_whole = true;
  }

  void form() {
    for (NodeId id = std::ssize(plan_.tensors) - 1; id >= 0; --id) {
      const Tensor& tensor = plan_.tensors[id];
      const State& state = states_[id];
      // A step is needless if its result is empty, or only its shape is read.
      if (tensor.step == nullptr || element_count(tensor.dims) == 0 ||
          (state.readers.empty() && !state.must_be_whole)) {
        continue;
      }
      if (!join_readers(id)) start_stage(id);
      for (Index input = 0; input < std::ssize(tensor.inputs); ++input) {
        const NodeId storage = plan_.tensors[tensor.inputs[input]].storage;
        states_[storage].readers.push_back({id, input});
        if (storage != tensor.inputs[input]) states_[storage].must_be_whole = true;
      }
    }
    std::ranges::reverse(plan_.stages);
  }

 private:
  struct State {
    std::vector<Reader> readers;
    bool must_be_whole = false;
    Index stage = unknown;
    Index member = 0;
  };

  void start_stage(NodeId id) {
    const Step& step = *plan_.tensors[id].step;
    states_[id].stage = std::ssize(plan_.stages);
    plan_.stages.push_back({.nodes = {id}, .scratch = step.scratch, .cost = step.cost});
    stage_weights_.push_back(step.weight_floats);
  }

  bool join_readers(NodeId id) {
    Tensor& tensor = plan_.tensors[id];
    const Step& step = *tensor.step;
    State& state = states_[id];
    if (state.must_be_whole || !step.streams ||
        element_count(tensor.dims) < limits_.smallest_streamed) {
      return false;
    }
    const Index index = states_[state.readers[0].node].stage;
    Stage& stage = plan_.stages[index];
    const Step& last = *plan_.tensors[stage.nodes[0]].step;
    const auto is_in_stage = [&](Reader reader) { return states_[reader.node].stage == index; };
    if (last.band_count() < limits_.fewest_bands ||
        !std::ranges::all_of(state.readers, is_in_stage)) {
      return false;
    }

    std::vector<Range> needs(last.band_count());
    Index capacity = 0;
    for (Index band = 0; band < std::ssize(needs); ++band) {
      const auto rows = rows_read(state.readers, stage, band);
      if (!rows) return false;
      needs[band] = {rows->begin, step.round_to_band(rows->end)};
      capacity = std::max(capacity, needs[band].size());
    }
    // A ring of whole bands does not split the calls that fill it.
    capacity = round_up(capacity, step.band);
    const Index ring_floats = round_up(capacity * tensor.row_size, floats_per_line);
    const Index scratch = std::max(stage.scratch, step.scratch);
    const Index weights = stage_weights_[index] + step.weight_floats;
    // A thread that starts half-way has to fill every ring again, which must stay a small part.
    if (3 * capacity > step.rows ||
        stage.ring_floats + ring_floats + scratch + weights > limits_.working_set) {
      return false;
    }

    tensor.place = Place::ring;
    tensor.position = stage.ring_floats;
    tensor.capacity = capacity;
    state.stage = index;
    state.member = std::ssize(stage.nodes);
    stage.nodes.push_back(id);
    stage.needs.push_back(std::move(needs));
    stage.ring_floats += ring_floats;
    stage.scratch = scratch;
    stage.cost += step.cost;
    stage_weights_[index] = weights;
    return true;
  }

  std::optional<Range> rows_read(const std::vector<Reader>& readers, const Stage& stage,
                                 Index band) const {
    std::optional<Range> all;
    for (const Reader& reader : readers) {
      const Step& step = *plan_.tensors[reader.node].step;
      const Index member = states_[reader.node].member;
      const auto rows = step.input_rows(
          reader.input, member == 0 ? step.band_rows(band) : stage.needs[member - 1][band]);
      if (!rows) return std::nullopt;
      all = all ? Range{std::min(all->begin, rows->begin), std::max(all->end, rows->end)} : rows;
    }
    return all;
  }

  Plan& plan_;
  const StageLimits& limits_;
  std::vector<State> states_;
  std::vector<Index> stage_weights_;
};

}  // namespace

void form_stages(Plan& plan, const std::vector<NodeId>& outputs, const StageLimits& limits) {
  StageFormer(plan, outputs, limits).form();
}

}  // namespace mortar::fast_cpu
