// Decides which steps run together, working back from the outputs.

#include "fast_cpu/plan/plan.hpp"

namespace mortar::fast_cpu {

namespace {

struct Reader {
  Index storage = unknown;
  Index input = 0;
};

class StageFormer {
 public:
  StageFormer(Plan& plan, const StageLimits& limits)
      : plan_(plan), limits_(limits), states_(plan.storages.size()) {
    for (const Tensor& output : plan.outputs) states_[output.storage].must_be_whole = true;
  }

  void form() {
    for (Index id = std::ssize(plan_.storages) - 1; id >= 0; --id) {
      const Storage& storage = plan_.storages[id];
      const State& state = states_[id];
      // A step is needless if only the shape of its result is read.
      if (storage.step == nullptr || (state.readers.empty() && !state.must_be_whole)) continue;
      if (!join_readers(id)) start_stage(id);
      for (Index input = 0; input < std::ssize(storage.inputs); ++input) {
        const Reading& reading = storage.inputs[input];
        states_[reading.storage].readers.push_back({id, input});
        if (!reading.follows_rows) states_[reading.storage].must_be_whole = true;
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

  const Step& step_of(Index id) const { return *plan_.storages[id].step; }

  void start_stage(Index id) {
    const Step& step = step_of(id);
    states_[id].stage = std::ssize(plan_.stages);
    plan_.stages.push_back({.members = {id}, .scratch = step.scratch, .cost = step.cost});
    stage_weights_.push_back(step.weight_floats);
  }

  bool join_readers(Index id) {
    Storage& storage = plan_.storages[id];
    const Step& step = *storage.step;
    State& state = states_[id];
    if (state.must_be_whole || !step.streams || storage.bytes < limits_.smallest_streamed) {
      return false;
    }
    const Index index = states_[state.readers[0].storage].stage;
    Stage& stage = plan_.stages[index];
    const Step& last = step_of(stage.members[0]);
    const Index scratch = std::max(stage.scratch, step.scratch);
    const Index weights = stage_weights_[index] + step.weight_floats;
    const Index room =
        limits_.working_set - stage.ring_bytes - bytes_of(Type::float32, scratch + weights);
    const auto is_in_stage = [&](Reader reader) { return states_[reader.storage].stage == index; };
    if (room < 0 || last.band_count() < limits_.fewest_bands ||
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
    const Index ring_bytes = round_up(bytes_of(step.type, capacity * step.row_size), line_bytes);
    // A thread that starts half-way has to fill every ring again, which must stay a small part.
    if (3 * capacity > step.rows || ring_bytes > room) return false;

    storage.place = Place::ring;
    storage.position = stage.ring_bytes;
    storage.capacity = capacity;
    state.stage = index;
    state.member = std::ssize(stage.members);
    stage.members.push_back(id);
    stage.needs.push_back(std::move(needs));
    stage.ring_bytes += ring_bytes;
    stage.scratch = scratch;
    stage.cost += step.cost;
    stage_weights_[index] = weights;
    return true;
  }

  std::optional<Range> rows_read(const std::vector<Reader>& readers, const Stage& stage,
                                 Index band) const {
    std::optional<Range> all;
    for (const Reader& reader : readers) {
      const Step& step = step_of(reader.storage);
      const Index member = states_[reader.storage].member;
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

void form_stages(Plan& plan, const StageLimits& limits) { StageFormer(plan, limits).form(); }

}  // namespace mortar::fast_cpu
